import pickle
import random

import numpy as np
import pytest

import ncdfuzz

pytest.importorskip("sklearn")

from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import check_array
from sklearn.utils.estimator_checks import estimator_checks_generator

from ncdfuzz import NCDClassifier

TOPICS = {
    "food": "bread cheese soup lunch pepper the and with today very",
    "sport": "goal match team score league the and with today very",
    "rain": "cloud storm wind match lunch the and with today very",
}


def sample(count, seed):
    rng = random.Random(seed)
    labels = rng.choices(list(TOPICS), k=count)
    return [" ".join(rng.choices(TOPICS[name].split(), k=6)) for name in labels], labels


TRAIN, TEST = sample(45, 0), sample(30, 1)


def test_neighbours_and_scores_are_those_of_scikit_learn():
    model = NCDClassifier(3).fit(*TRAIN)
    reference = KNeighborsClassifier(3, metric="precomputed")
    reference.fit(ncdfuzz.pairwise(TRAIN[0]), TRAIN[1])
    expected = reference.kneighbors(ncdfuzz.pairwise(TEST[0], TRAIN[0]))[0]
    assert (model.kneighbors(TEST[0]).distances == expected).all()
    result = model.evaluate(*TEST)
    assert 0.5 < result.accuracy == model.score(*TEST) < 1
    scores = precision_recall_fscore_support(TEST[1], model.predict(TEST[0]), average=None)
    np.testing.assert_allclose(list(result.classes.values()), np.transpose(scores))


@pytest.mark.parametrize(
    ("weights", "share"),
    [("uniform", 1 / 3), ("similarity", 0.75 / 1.25), ("distance", 4 / (4 + 8 / 3))],
)
def test_weights(weights, share):
    # The count distances are 1/4, 3/4 and 3/4.
    model = NCDClassifier(3, weights=weights, metric="count")
    model.fit(["aa bb cc xx", "aa yy", "dd dd"], ["near", "other", "other"])
    assert model.predict_proba(["aa bb cc dd unseen"])[0, 0] == pytest.approx(share)


def test_a_tie_goes_to_the_nearest_and_never_to_the_right_answer():
    one, two = (NCDClassifier(k).fit(*TRAIN) for k in (1, 2))
    result = two.evaluate(*TEST)
    assert result.tied_votes > 0
    assert result.predictions == one.predict(TEST[0]).tolist()
    assert two.classes_[two.predict_proba(TEST[0]).argmax(axis=1)].tolist() == result.predictions


def test_a_negative_distance_turns_the_inverse_vote(stock_zlib):
    model = NCDClassifier(2, weights="distance", compressor="deflate")
    model.fit(["pewpew", "hello"], ["laser", "greeting"])
    effects = {(e.policy, e.weights): e[2:] for e in model.evaluate(["pewpew"], ["laser"]).effects}
    assert effects["raw", "distance"] == (0, 0, 0, 0)
    assert effects["clamp", "distance"] == effects["floor", "distance"] == (1, 0, 2, 1)
    assert effects["clamp", "similarity"] == (1, 0, 1, 0)


def test_it_works_in_a_grid_search_and_pickles():
    grid = {"n_neighbors": [1, 3], "metric": ["ncd", "count"]}
    search = GridSearchCV(NCDClassifier(), grid, cv=3, error_score="raise").fit(*TRAIN)
    assert pickle.loads(pickle.dumps(search)).score(*TEST) == search.score(*TEST) > 0.5


class OnNumbers(NCDClassifier):
    """scikit-learn skips its checks for estimators of text, so this one spells out their rows."""

    def fit(self, X, y):
        return super().fit(spelt(X), y)

    def predict(self, X):
        return super().predict(spelt(X))

    def predict_proba(self, X):
        return super().predict_proba(spelt(X))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.one_d_array = True, False
        tags.no_validation = True  # of numeric features: their count, type and finiteness
        return tags


def spelt(rows):
    return [" ".join(f"{value:.4f}" for value in row) for row in check_array(rows)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "check"),
    list(estimator_checks_generator(OnNumbers(n_jobs=1))),
    ids=lambda each: getattr(each, "func", each).__name__ if callable(each) else "",
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "settings", [{"n_neighbors": 99}, {"weights": "x"}, {"metric": "x"}, {"compressor": "x"}]
)
def test_bad_settings_are_refused_at_fit(settings):
    with pytest.raises(ncdfuzz.BadInput):
        NCDClassifier(**settings).fit(*TRAIN)


def test_the_command_agrees_with_the_estimator(cli, tmp_path):
    write(tmp_path / "train.csv", *TRAIN)
    write(tmp_path / "test.csv", *TEST)
    for metric in "ncd", "count":
        done = cli("classify", "train.csv", "test.csv", "-k", 3, "--metric", metric, "--json")
        assert done.json["accuracy"] == NCDClassifier(3, metric=metric).fit(*TRAIN).score(*TEST)
    (tmp_path / "test.csv").write_text("text,label\nsoup,Food\n")
    shown = cli("classify", "train.csv", "test.csv", status=0).stdout
    assert "Accuracy 0.0000" in shown and "'Food', 'food'" in shown
    assert shown.count("clamp") == 1 and "raw, floor, clamp" in shown
    assert (
        "45 training items" in cli("classify", "train.csv", "test.csv", "-k", 46, status=2).stderr
    )


def write(path, texts, labels):
    rows = (f"{text},{label}\n" for text, label in zip(texts, labels, strict=True))
    path.write_text("Text,Label\n" + "".join(rows))


def test_one_file_is_scored_by_leaving_each_item_out(cli, tmp_path):
    # Five copies, so that some item is not among its own nearest four.
    texts, labels = TRAIN[0] + ["rain soup"] * 5, TRAIN[1] + ["food", "rain"] * 2 + ["sport"]
    write(tmp_path / "all.csv", texts, labels)
    result = cli("classify", "all.csv", "-k", 3, "--json", status=0).json
    expected = cross_val_predict(NCDClassifier(3), texts, labels, cv=LeaveOneOut())
    assert result["predictions"] == expected.tolist()
    assert "5 items have an identical twin" in result["notes"][-1]
    assert "name it once" in cli("classify", "all.csv", "all.csv", status=0).stdout


def test_labels_that_pandas_wrote_as_floats_are_the_same_classes(cli, tmp_path):
    write(tmp_path / "train.csv", ["bread and soup", "storm and wind"], [0, 1])
    write(tmp_path / "test.csv", ["bread and soups", "storm and winds"], [0.0, 1.0])
    result = cli("classify", "train.csv", "test.csv", "--json", status=0).json
    assert (result["accuracy"], list(result["classes"])) == (1, ["0", "1"])


def test_a_missing_label_is_named():
    with pytest.raises(ncdfuzz.BadInput, match="missing labels"):
        NCDClassifier().fit(["a", "b"], np.array(["ham", np.nan], dtype=object))


def test_negative_jobs_count_back_from_all_cores():
    assert NCDClassifier(n_jobs=-999).fit(*TRAIN).score(*TRAIN) == 1


def test_kneighbors_takes_the_arguments_of_scikit_learn():
    model = NCDClassifier().fit(*TRAIN)
    reference = KNeighborsClassifier(metric="precomputed").fit(ncdfuzz.pairwise(TRAIN[0]), TRAIN[1])
    assert (model.kneighbors(n_neighbors=4)[0] == reference.kneighbors(n_neighbors=4)[0]).all()
    assert (model.kneighbors(TEST[0], 2, False) == model.kneighbors(TEST[0], 2).indexes).all()


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("chosen", ["clamp", "constrained"])
@pytest.mark.parametrize("order", ["xy", "mean"])
def test_each_policy_scores_in_the_comparison_as_it_does_alone(cli, tmp_path, own, chosen, order):
    write(tmp_path / "train.csv", *TRAIN)
    write(tmp_path / "test.csv", *TEST)
    files, (texts, labels) = ["train.csv", "test.csv"][: 2 - own], TRAIN if own else TEST
    result = cli("classify", *files, "--policy", chosen, "--order", order, "--json", status=0).json

    def predictions(values):
        if own:
            np.fill_diagonal(values, np.inf)
        return np.array(TRAIN[1])[values.argmin(axis=1)]

    raw = predictions(ncdfuzz.pairwise(texts, TRAIN[0], policy="raw", order=order))
    effects = [each for each in result["effects"] if each["weights"] == "uniform"]
    assert [each["policy"] for each in effects] == ["raw", "floor", "clamp", "constrained"]
    matrices = [ncdfuzz.pairwise(texts, TRAIN[0], None, e["policy"], order=order) for e in effects]
    turned = ncdfuzz.pairwise(TRAIN[0], texts, policy="raw", order=order).T
    for effect, values in zip(
        [*effects, result["training_item_first"]], [*matrices, turned], strict=True
    ):
        assert effect["accuracy"] == np.mean(predictions(values) == labels)
        assert effect["changed_predictions"] == np.sum(predictions(values) != raw)


def test_it_says_when_the_order_of_the_inputs_changes_the_result(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def f(x: str, y: str):\n    return float(x not in y)\n")
    write(tmp_path / "train.csv", ["a", "abc"], ["part", "whole"])
    write(tmp_path / "test.csv", ["ab"], ["part"])
    command = "classify", "train.csv", "test.csv", "--distance", "mine.py:f"
    shown = " ".join(cli(*command, status=0).stdout.split())
    assert "0.0000 with the test item first, and 1.0000 with the training item first" in shown
    assert "all give" not in shown
    assert "order" not in cli(*command, "--no-compare", status=0).stdout
    assert "order of" not in cli(*command[:3], "--order", "mean", status=0).stdout


def test_items_without_a_label_are_left_out(cli, tmp_path):
    write(tmp_path / "all.csv", ["soup", "soups", "fog", "goal", "goals"], [0, 0, "", 1, 1])
    result = cli("classify", "all.csv", "--json", status=0).json
    assert (result["train"], list(result["classes"])) == (4, ["0", "1"])
    assert any("Left out 1 item(s) with no label" in note for note in result["notes"])
    write(tmp_path / "none.csv", ["soup", "goal"], ["", " "])
    assert "No item has a label" in cli("classify", "all.csv", "none.csv", status=2).stderr


@pytest.mark.parametrize(
    ("labels", "status"),
    [
        ([n / 7 for n in range(-4, 4)], 2),
        ([n * 37 for n in range(8)], 2),
        ([n / 100 for n in range(30)] * 3, 2),
        ([n / 2 for n in range(10)] * 2, 0),
        ([*range(40)] * 2, 0),
        ([f"c{n / 7}" for n in range(8)], 0),
    ],
)
def test_measurements_are_not_taken_for_classes(cli, tmp_path, labels, status):
    write(tmp_path / "all.csv", sample(len(labels), 2)[0], labels)
    done = cli("classify", "all.csv", status=status)
    assert ("look like measurements" in done.stderr) == bool(status)


def test_prediction_measures_a_pair_in_one_order(tmp_path):
    def compress(data):
        with (tmp_path / "calls").open("ab") as log:  # a worker calls it
            log.write(data.hex().encode() + b"\n")
        return data

    NCDClassifier(compressor=compress).fit(["long one", "b"], [0, 1]).predict(["mid"])
    calls = set(map(bytes.fromhex, (tmp_path / "calls").read_text().split()))
    assert {b"long onemid", b"midb"} <= calls and not {b"midlong one", b"bmid"} & calls


def test_the_estimator_warns_of_items_that_its_compressor_is_blind_to():
    model = NCDClassifier(compressor="deflate:wbits=9").fit(*TRAIN)
    with pytest.warns(ncdfuzz.BlindWarning, match=r"X\[1\]") as caught:
        model.predict(["soup", random.Random(0).randbytes(2_000)])
    assert caught[0].filename == __file__
