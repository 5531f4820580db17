"""Check every pair of a finite domain (`verify`), or a formula for all sizes (`prove`)."""
