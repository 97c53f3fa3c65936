import numpy as np
import pytest
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from hearsim import Sound
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.seeds import Seed
from hearsim.observers.classifiers.bagged_trees import BaggedTrees
from hearsim.observers.classifiers.logistic import Logistic
from hearsim.observers.classifiers.svm import Svm
from hearsim.observers.trained import Examples
from hearsim.periphery import Bruce2018
from hearsim.periphery.features.aim import Aim
from hearsim.periphery.features.mrcg import Mrcg
from tests.observers.responses import neurogram

SEED = Seed("1")
KINDS = pytest.mark.parametrize("kind", [Svm, BaggedTrees, Logistic])
CLASSES = pytest.mark.parametrize("classes", [2, 4])


class Listed(Examples):
    def __init__(self, responses, labels, classes=None):
        self.responses, self.labels, self.reads = responses, np.array(labels), 0
        self.classes = classes or [str(label) for label in range(max(labels) + 1)]
        self.groups = np.arange(len(labels))

    def __getitem__(self, index):
        self.reads += 1
        return self.responses[index]


def clouds(classes, observer):
    """Our scores for overlapping, unequal clouds, and the same task standardised for an oracle."""
    generator = np.random.default_rng(1)
    centres, units = generator.normal(0, 0.6, (classes, 10)), np.geomspace(0.01, 100, 10)
    parts = [
        (units * (5 + generator.normal(centre, 1, (60 + 30 * label, 10)))).astype(np.float32)
        for label, centre in enumerate(centres)
    ]
    test = (units * generator.normal(5, 1.2, (300, 10))).astype(np.float32)
    memory = observer.train(Listed([neurogram(p.T) for p in parts], range(classes)), SEED)
    scaler = StandardScaler().fit(rows := np.vstack(parts))
    labels = np.repeat(range(classes), [len(part) for part in parts])
    scores = observer.class_scores(neurogram(test.T), memory)
    return scores, scaler.transform(rows), labels, scaler.transform(test), memory


@CLASSES
@pytest.mark.parametrize(("kernel", "degree"), [("quadratic", 2), ("cubic", 3)])
def test_polynomial_machines_are_scikit_learns(kernel, degree, classes):
    observer = Svm(input="frame", kernel=kernel, box_constraint=2, kernel_scale=4)
    scores, rows, labels, test, _ = clouds(classes, observer)
    oracle = SVC(C=2, kernel="poly", degree=degree, gamma=1 / 16, coef0=1, break_ties=True)
    oracle = OneVsOneClassifier(oracle.set_params(class_weight="balanced")).fit(rows, labels)
    assert np.array_equal(scores.argmax(axis=1), oracle.predict(test))
    if classes == 2:
        expected = oracle.estimators_[0].decision_function(test)
        assert np.diff(scores)[:, 0] == pytest.approx(expected, abs=0.005)
    else:
        assert np.median(np.abs(scores - oracle.decision_function(test))) < 1e-4


@CLASSES
def test_linear_machines_are_libsvms_though_another_solver_fits_them(classes):
    scores, rows, labels, test, memory = clouds(classes, observer := Svm(input="frame"))
    oracle = OneVsOneClassifier(SVC(kernel="linear", class_weight="balanced"))
    oracle.fit(rows / np.sqrt(10), labels)
    assert np.mean(scores.argmax(axis=1) == oracle.predict(test / np.sqrt(10))) >= 0.98
    expected = np.transpose([e.decision_function(test / np.sqrt(10)) for e in oracle.estimators_])
    errors = observer.margins(test, memory) - expected
    assert np.sqrt(np.mean(errors**2)) < 0.03 * expected.std()


@CLASSES
@pytest.mark.parametrize("max_splits", [None, 5])
def test_trees_are_scikit_learns(classes, max_splits):
    observer = BaggedTrees(input="frame", max_splits=max_splits)
    scores, rows, labels, test, _ = clouds(classes, observer)
    oracle = RandomForestClassifier(
        30, max_features=4, max_leaf_nodes=max_splits and 6, random_state=SEED.integer() % 2**31
    ).fit(rows, labels)
    shares = (np.exp(scores) * (30 + classes / 2) - 0.5) / 30
    likelihoods = oracle.predict_proba(test) / np.bincount(labels)
    assert shares == pytest.approx(likelihoods / likelihoods.sum(axis=1)[:, None], abs=1e-12)


@KINDS
def test_a_class_with_more_inputs_is_not_favoured(kind):
    observer, generator = kind(input="frame"), np.random.default_rng(1)

    def frames(label, count):
        return neurogram(generator.normal(5 + 1.5 * label * (np.arange(10) == 0), 1, (count, 10)).T)

    memory = observer.train(Listed([frames(0, 1000), frames(1, 200)], [0, 1]), SEED)
    answers = [observer.class_scores(frames(n, 2000), memory).argmax(axis=1) for n in (0, 1)]
    # An unbiased ideal observer gets 77 % of each class right at this d' of 1.5.
    assert [1 - answers[0].mean(), answers[1].mean()] == pytest.approx([0.77, 0.77], abs=0.1)


@CLASSES
def test_logistic_regression_is_scikit_learns(classes):
    scores, rows, labels, test, _ = clouds(classes, Logistic(input="frame", penalty=4))
    oracle = LogisticRegression(C=0.25, tol=1e-8, class_weight="balanced").fit(
        rows.astype(float), labels
    )
    assert np.exp(scores) == pytest.approx(oracle.predict_proba(test), abs=2e-3)


@KINDS
def test_memory_is_plain_arrays_and_follows_the_seed(kind, tmp_path):
    observer = kind(input="frame")
    (first, *_, memory), (second, *_) = clouds(3, observer), clouds(3, observer)
    assert np.array_equal(first, second)
    np.savez(tmp_path / "memory", **memory)
    with np.load(tmp_path / "memory.npz", allow_pickle=False) as stored:
        assert all(np.array_equal(stored[name], array) for name, array in memory.items())


@KINDS
def test_only_the_whole_response_shows_order(kind):
    rising = np.arange(8.0)
    responses = [neurogram([row, np.full(8, 7)]) for row in (rising, rising[::-1]) * 10]
    examples = Listed(responses, [0, 1] * 10)

    def evidence(**settings):
        observer = kind(**settings)
        memory = observer.train(examples, SEED)
        return np.diff(observer.evidence(responses[:2], memory, SEED))[0]

    on_the_margins = np.tanh(0.5) - 0.01  # for log odds of -1 and 1
    assert evidence(input="whole") > on_the_margins
    assert evidence(input="mean", window_ms=(0, 4)) > on_the_margins
    assert evidence(input="mean") == 0
    assert evidence(input="frame") == pytest.approx(0, abs=1e-12)


def test_by_default_the_order_within_a_word_counts_whatever_its_length():
    def word(rises, bins):
        return neurogram(np.linspace(*(1, 2)[:: 1 if rises else -1], bins))

    lengths = [(rises, bins) for bins in (7, 20, 33) for rises in (0, 1)]
    observer = Logistic()
    memory = observer.train(Listed([word(*each) for each in lengths], [0, 1] * 3), SEED)
    for rises, bins in [(0, 3), (1, 3), (0, 90), (1, 90)]:
        assert observer.class_scores(word(rises, bins), memory).argmax() == rises


def test_responses_may_differ_in_length():
    responses = [neurogram(np.ones((2, bins))) for bins in (3, 6, 4, 7)]
    observer = Logistic(input="whole", penalty=0.01)
    memory = observer.train(Listed(responses, [0, 1, 0, 1]), SEED)
    scores = [observer.class_scores(neurogram(np.ones((2, bins))), memory) for bins in (2, 9)]
    assert softmax(np.vstack(scores), axis=1) == pytest.approx(np.eye(2), abs=0.02)


@KINDS
@pytest.mark.parametrize("ear", [Mrcg(), Aim(), Bruce2018(channels=8, high_hz=3000, fibres=800)])
def test_any_classifier_works_on_any_ear(kind, ear):
    def response(label, token):
        tone = 0.03 * np.sin(2 * np.pi * (300, 800, 2000)[label] * np.arange(480) / 8000)
        noise = np.random.default_rng([label, token]).normal(0, 0.003, 480)
        return ear.neurogram(Sound(tone + noise, 8000), seed=3 * token + label, bin_ms=10)

    examples = Listed([response(n % 3, n // 3) for n in range(12)], [0, 1, 2] * 4)
    for name, decisions in {"frame": 6, "mean": 1, "whole": 1}.items():
        observer = kind(input=name)
        memory = observer.train(examples, SEED)
        scores = np.array([observer.class_scores(response(n, 9), memory) for n in range(3)])
        assert scores.shape == (3, decisions, 3)
        assert scores.sum(axis=1).argmax(axis=1).tolist() == [0, 1, 2]
        assert observer.framewise == (name == "frame")


@KINDS
def test_the_published_size_is_accepted_and_a_far_larger_one_refused_early(kind):
    assert kind(input="frame").training_s(108, (1, 768, 266), 9) < 180
    with pytest.raises(ParameterError, match=r"2,660,000 inputs of 768 values .* GB"):
        kind(input="frame").training_s(10_000, (1, 768, 266), 9)
    examples = Listed([neurogram(np.zeros((1000, 100)))] * 20_000, [0, 1] * 10_000)
    with pytest.raises(ParameterError, match="input: mean"):
        kind(input="whole").train(examples, SEED)
    assert examples.reads == 1


def test_unfit_examples_are_refused():
    usual, observer = neurogram(np.ones((2, 5))), Logistic()
    for examples, message in [
        (Listed([usual] * 2, [0, 2], "abc"), "the class 'b' has no sounds"),
        (Listed([usual] * 2, [0, 0]), "at least two classes"),
        (Listed([usual, neurogram(np.ones((2, 5)), cfs_hz=[1, 2])], [0, 1]), "same periphery"),
        (Listed([usual, neurogram(np.ones((2, 0)))], [0, 1]), "no whole bin"),
        (Listed([usual, neurogram(np.full((2, 5), np.nan))], [0, 1]), "not finite"),
    ]:
        with pytest.raises(InputError, match=message):
            observer.train(examples, SEED)
    memory = observer.train(Listed([usual] * 2, [0, 1]), SEED)
    with pytest.raises(InputError, match=r"1 x 3 values .* 1 x 2 values"):
        observer.class_scores(neurogram(np.ones((3, 5))), memory)


@pytest.mark.parametrize("offset", [-3000, -100, 0, 100, 3000])
def test_evidence_keeps_its_order_on_an_ear_unlike_that_of_training(offset):
    observer = Logistic()
    responses = [neurogram(np.array([[count]], float)) for count in (0, 1, 2, 3)]
    memory = observer.train(Listed(responses, [0, 0, 1, 1]), SEED)
    tested = [neurogram(np.array([[offset + count]], float)) for count in (0, 3)]
    weaker, stronger = observer.evidence(tested, memory, SEED)
    assert 0 < weaker < stronger < 1
    exact = softmax(observer.class_scores(tested[1], memory)[0])[1]
    assert stronger == pytest.approx(exact, abs=2.1e-9)
