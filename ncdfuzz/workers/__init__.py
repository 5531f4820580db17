"""How a target is called: checked first, then watched. No feature calls one in any other way."""
