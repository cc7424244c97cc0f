"""Coding texts with the defaults, beside TF-IDF kNN and LinearSVC; and the bare search beside its peers."""

import warnings
from functools import partial

import bm25s
import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC
from sparse_dot_topn import sp_matmul_topn

from benchmarks.data import folder_of
from benchmarks.measure import duration, geometric_mean, heading, row, timed, verdict
from nearkin import Memory, fields

K = 10


def collections(folder):
    """Each collection's training and test rows."""
    for path in sorted(folder.glob("*-train.csv.gz")):
        name = path.name.removesuffix("-train.csv.gz")
        yield name, pl.read_csv(path), pl.read_csv(folder / f"{name}-test.csv.gz")


def ours(train, test, **options):
    result = Memory.learn(train, "codes", id="id", **options).predict(test)["prediction"]
    return result.to_list() if result.dtype == pl.List else [[code] for code in result]


def theirs(make, train, test):
    """With several codes in a row, LinearSVC has one model for each."""
    words, codes = TfidfVectorizer(), train["codes"].str.split("|").to_list()
    past, now = words.fit_transform(train["text"]), words.transform(test["text"])
    if max(map(len, codes)) == 1:
        return [[code] for code in make().fit(past, train["codes"]).predict(now)]
    flags = MultiLabelBinarizer()
    if make is not LinearSVC:
        return flags.fit(codes).inverse_transform(make().fit(past, flags.transform(codes)).predict(now))
    return flags.fit(codes).inverse_transform(
        OneVsRestClassifier(make()).fit(past, flags.transform(codes)).predict(now)
    )


def scores(predicted, test):
    """Micro F1, which with one code in a row is the accuracy; and macro F1."""
    truth = test["codes"].str.split("|").to_list()
    flags = MultiLabelBinarizer().fit([*truth, *predicted])
    return [f1_score(flags.transform(truth), flags.transform(predicted), average=mean) for mean in ("micro", "macro")]


def compare(name, train, test):
    """Print one collection's line, and return our scores and time, and LinearSVC's."""
    runs = [timed(partial(run, train, test), most=3) for run in (ours, partial(theirs, LinearSVC))]
    neighbors = theirs(partial(KNeighborsClassifier, K, metric="cosine", weights="distance"), train, test)
    figures = [scores(predicted, test) for predicted in (runs[0][1], runs[1][1], neighbors)]
    row(name, *(f"{micro:.3f}, {macro:.3f}" for micro, macro in figures), *(duration(seconds) for seconds, _ in runs))
    return (*figures[0], runs[0][0]), (*figures[1], runs[1][0])


def search(name, train, test):
    """Everyone starts from the texts of the queries. The bare time leaves out a peer's tokenizing."""
    memory, texts = Memory.learn(train.select("text")), test["text"].to_list()
    seconds, result = timed(partial(memory.neighbors, test.select("text"), k=K))
    words = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+", dtype=np.float32)
    past = words.fit_transform(train["text"])
    brute, turned, lexical = (
        NearestNeighbors(n_neighbors=K, metric="cosine").fit(past),
        past.T.tocsr(),
        bm25s.BM25(backend="numba"),
    )
    cut = partial(bm25s.tokenize, stopwords=None, show_progress=False)
    lexical.index(cut(train["text"].to_list()), show_progress=False)
    peers = {
        "scikit-learn": (words.transform, brute.kneighbors),
        "sparse_dot_topn": (words.transform, lambda queries: sp_matmul_topn(queries, turned, K, sort=True)),
        "bm25s": (cut, partial(lexical.retrieve, k=K, show_progress=False)),
    }
    times = {}
    for peer, (read, find) in peers.items():
        reading, queries = timed(partial(read, texts))
        find(queries)  # so that no time includes compiling
        bare = timed(partial(find, queries))[0]
        times[peer] = reading + bare, bare
    # Words that the history lacks count in our query's length and not in theirs, which scales a row's cosines alike.
    cosines, expected = (
        1 - result["distance"].to_numpy().reshape(-1, K),
        1 - brute.kneighbors(words.transform(texts))[0],
    )
    agree = np.isclose(cosines * expected[:, :1], expected * cosines[:, :1], atol=1e-5).all(axis=1)
    assert agree.mean() > 0.99  # the rest have letters that we bring to one form
    peer = min(times, key=times.get)
    whole, bare = times[peer]
    row(name, duration(seconds), f"{duration(whole)}, {peer}", f"{whole / seconds:.1f}x", f"{bare / seconds:.1f}x")
    return whole / seconds


def main():
    warnings.simplefilter("ignore")
    known = {name: (train, test) for name, train, test in collections(folder_of("texts"))}
    ours(known["reuters"][0].head(300), known["reuters"][1].head(9))  # so that no time includes compiling
    ours(known["banking77"][0].gather_every(30), known["banking77"][1].head(9))
    columns = "collection", "nearkin", "LinearSVC", "TF-IDF kNN", "our time", "LinearSVC's"
    heading("Micro and macro F1, and the time from raw text to predictions", *columns)
    (reuters, its_rival), (banking, _) = (compare(name, *known[name]) for name in ("reuters", "banking77"))
    verdict("Reuters, micro F1", f"{reuters[0]:.3f}", 0.88, reuters[0] >= 0.88)
    verdict("Reuters, macro F1", f"{reuters[1]:.3f}", 0.59, reuters[1] >= 0.59)
    verdict("Reuters, time", duration(reuters[2]), duration(its_rival[2]), reuters[2] < its_rival[2])
    verdict("Banking77", f"{banking[0]:.3f}", 0.895, banking[0] >= 0.895)
    for what, kinds in ("beside the words", {"meaning": fields.Embedding("text")}), ("alone", {"text": "embedding"}):
        seconds, predicted = timed(partial(ours, *known["banking77"], fields=kinds), most=1)
        accuracy = scores(predicted, known["banking77"][1])[0]
        verdict(f"With the embedding {what}, in {duration(seconds)}", f"{accuracy:.3f}", 0.93, accuracy >= 0.93)
    if others := list(collections(folder_of("fresh_texts"))):
        heading("Collections that were not tuned on", *columns)
        mean = geometric_mean([one[0] / other[0] for one, other in (compare(*collection) for collection in others)])
        verdict("Micro F1 over LinearSVC's", f"{mean:.3f}", 1, mean >= 1)
    heading(f"The {K} nearest texts", "collection", "nearkin", "fastest peer", "ratio", "against its bare search")
    least = min(search(name, *rows) for name, rows in known.items())
    verdict("Least", f"{least:.1f}x", "3x", least >= 3)


if __name__ == "__main__":
    main()
