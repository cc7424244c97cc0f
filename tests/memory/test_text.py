"""Free text, the ridge, and several codes in a row."""

import pickle
import zipfile

import numpy as np
import oracle
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin import Memory, NearkinError, NearkinWarning, fields, load
from nearkin.fields import words

TOPICS = {
    "wheat": "wheat harvest bushels farmers crop",
    "oil": "crude barrels opec refinery drilling",
    "ship": "vessel port cargo tanker freight",
    "money": "dollar rates bank yen currency",
}


def stories(seed, rows):
    """Made-up stories on one or two topics, among filler. The tier doubles the cost, and raises the urgency."""
    random, made = np.random.default_rng(seed), []
    for row in range(rows):
        codes = sorted(set(random.choice(list(TOPICS), 1 + (random.random() < 0.35), p=[0.4, 0.3, 0.2, 0.1])))
        telling = [
            word
            for code in [*codes, random.choice(list(TOPICS))]
            for word in random.choice(TOPICS[code].split(), 3 if code in codes else 1)
        ]
        text = " ".join(
            random.permutation(
                [*telling, *(f"w{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in random.integers(0, 200, 8))]
            )
        )
        tier = str(random.choice(["gold", "basic"]))
        cost = (10 + 20 * ("oil" in codes)) * (1 + (tier == "gold")) + random.normal()
        made.append((f"s{seed}-{row}", text, tier, "|".join(codes), f"{codes[0]} {tier}", cost))
    return pl.DataFrame(made, ["id", "text", "tier", "codes", "queue", "cost"], orient="row")


PAST, NOW = stories(0, 900), stories(1, 400)


def learn(target, *columns, past=PAST, **options):
    return Memory.learn(past.select("id", "text", *columns, target), target, **options)


@pytest.fixture(scope="module")
def coder():
    return learn("codes")


def test_text_and_codes_are_recognized_and_coded(coder):
    assert (coder.task, coder.combine, coder.fields["kind"].to_list()) == ("codes", "ridge", [None, "text"])
    result, figures = coder.predict(NOW), coder.evaluate(NOW).metrics
    assert result.columns == ["id", "prediction", "scores", "match", "note"]
    assert result["scores"].equals(result["scores"].list.sort(descending=True))
    right = result["prediction"].list.set_intersection(NOW["codes"].str.split("|")).list.len().sum()
    assert figures["precision"] == pytest.approx(right / result["prediction"].list.len().sum())
    assert figures["f1"] == pytest.approx(coder.quality.metrics["f1"], abs=0.04)
    assert figures["f1"] > 0.9


@pytest.mark.parametrize(
    "form", [pl.col("codes").str.split("|"), "['" + pl.col("codes").str.replace(r"\|", "', '") + "']"]
)
def test_codes_as_a_list_give_the_same(coder, form):
    assert_frame_equal(learn("codes", past=PAST.with_columns(codes=form)).predict(NOW), coder.predict(NOW))


def test_the_books_recall_and_precision():
    past = {"text": ["the one story here", "some other thing entirely"], "codes": ["A|B|E", "F"]}
    evaluation = Memory.learn(past, "codes").evaluate({"text": ["one story"], "codes": ["A|B|C|D"]})
    assert (evaluation.metrics["recall"], evaluation.metrics["precision"]) == (0.5, pytest.approx(2 / 3))
    assert dict(evaluation.by_code.select("code", "f1").rows()) == {"A": 1, "B": 1, "C": 0, "D": 0, "E": 0}
    assert evaluation.metrics["macro_f1"] == 0.4


def test_the_books_distance_and_vote():
    past = {"text": ["a b", "a c", "d", "d e"], "codes": ["X|Y", "Y", "Z", "Z"]}  # a and d weigh 1, the others 2
    memory = Memory.learn(
        past, "codes", fields={"text": fields.Text("feedback")}, distance="sum", combine="similarity", k=2
    )
    assert memory.neighbors({"text": ["a b"]})["distance"].to_list() == pytest.approx([0, 2 / 3])
    assert memory.predict({"text": ["a b"]}).row(0)[1:3] == (["Y", "X"], pytest.approx([1, 0.75]))


@pytest.mark.parametrize("columns", [[], ["tier"]])
def test_the_ridges_weights_are_the_oracles(columns):
    past = pl.concat([PAST[:120], PAST[:40].with_columns(pl.col("id") + " twin")])
    memory, rows = learn("codes", *columns, past=past, distance="sum", k=12), past.to_dicts()
    kinds, method = (
        {"text": {"kind": "text"}} | {name: {"kind": "category"} for name in columns},
        memory._model.method,
    )
    for query in NOW[:6].to_dicts():
        (line,) = oracle.distances(rows, [query], kinds, "sum")
        places = oracle.places(line, 12)
        if min(places.values()) == 1:  # the oracle's ridge knows no shared place
            near = [rows[row] for row in places]
            among = np.exp(np.divide(oracle.distances(near, near, kinds, "sum", rows), -method.reach))
            weights = oracle.ridge(
                among.tolist(), [np.exp(-line[row] / method.reach) for row in places], method.penalty
            )
            expected = {row["id"]: weight / sum(weights) for row, weight in zip(near, weights, strict=True) if weight}
            assert dict(memory.neighbors([query]).select("neighbor", "weight").rows()) == pytest.approx(
                expected, abs=1e-6
            )
            checked = True
    assert checked


OPTIONS = [{}, {"keep": 300}, {"distance": "auto"}, {"combine": "kernel"}, {"combine": "equal", "k": 5}]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize(("target", "columns"), [("codes", []), ("queue", []), ("queue", ["tier"]), ("cost", ["tier"])])
def test_an_answer_can_be_redone_from_its_neighbors_and_a_file(target, columns, options, tmp_path):
    memory, now = learn(target, *columns, **options), pl.concat([NOW[:25], PAST[:5]])
    result, voters = memory.predict(now, reasons=2), memory.neighbors(now, by_field=True)
    assert (voters["weight"] > 0).all()
    assert (voters["id"] != voters["neighbor"]).all()
    for answer, (_, lines) in zip(result.to_dicts(), voters.group_by("id", maintain_order=True), strict=True):
        if target == "cost":
            assert answer["prediction"] == pytest.approx(lines["weight"].dot(lines["adjusted"]))
            continue
        shares = (
            zip(answer["prediction"], answer["scores"], strict=True)
            if target == "codes"
            else [(answer["prediction"], answer["confidence"])]
        )
        for label, share in shares:
            by_hand = sum(weight for weight, outcome in lines.select("weight", "outcome").rows() if label in outcome)
            assert share == pytest.approx(by_hand + (1 - lines["weight"].sum()) * memory.base_rates[label])
    memory.save(tmp_path / "m.kin")
    for other in load(tmp_path / "m.kin"), pickle.loads(pickle.dumps(memory)):
        assert_frame_equal(other.predict(now, reasons=2), result)
    assert memory.explain(now, row=0).sentences


@pytest.mark.parametrize(("target", "columns"), [("codes", []), ("queue", ["tier"])])
def test_row_order_and_batch_size_change_no_answer(target, columns):
    result = learn(target, *columns).predict(NOW)
    shuffled = learn(target, *columns, past=PAST.sample(fraction=1, shuffle=True, seed=1))
    assert_frame_equal(pl.concat([shuffled.predict(NOW[:7]), shuffled.predict(NOW[7:])]), result)


def test_text_mixes_with_other_fields_for_classes_and_numbers():
    mixed = learn("queue", "tier")
    assert mixed.evaluate(NOW).metrics["accuracy"] > 0.85 > 0.6 > learn("queue").evaluate(NOW).metrics["accuracy"]
    result = mixed.predict(NOW, reasons=2)
    assert result["confidence"].mean() == pytest.approx((result["prediction"] == NOW["queue"]).mean(), abs=0.05)
    assert result["reason_1"].str.starts_with("text has").all()
    assert learn("cost", "tier").evaluate(NOW).metrics["rmse"] < 0.4 * NOW["cost"].std()


def test_fields_that_are_dropped_beside_a_text_change_nothing(coder):
    noise = pl.int_range(pl.len()).over("codes") % 2
    memory = learn("codes", "noise", past=PAST.with_columns(noise=noise))
    assert memory.fields["set_aside"][2] == "earned no weight"
    assert memory.quality == coder.quality
    assert_frame_equal(memory.predict(NOW), coder.predict(NOW))


def test_codes_are_learned_from_plain_fields():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.random((2500, 8)), list("abcdefgh"))
    tests = {"high": pl.col("a") > 0.6, "low": pl.col("a") <= 0.6, "odd": pl.col("b") + pl.col("c") > 1.3}
    table = table.with_columns(
        codes=pl.concat_list(pl.when(test).then(pl.lit(code)) for code, test in tests.items()).list.drop_nulls()
    )
    memory = Memory.learn(table[:2000], "codes")
    assert (memory.distance, memory.combine) == ("learned", "kernel")
    assert memory.evaluate(table[2000:]).metrics["macro_f1"] > 0.96
    assert memory.predict(table[2000].with_columns(a=0.95, b=0.1), reasons=1)["reason_1"][0] == "a = 0.95 (raises)"


@pytest.mark.parametrize(("target", "columns"), [("codes", []), ("queue", ["tier"])])
def test_asking_for_a_precision_sends_the_doubtful_to_a_person(target, columns):
    memory, precision = learn(target, *columns, past=stories(2, 2500)), 0.98
    plain, result = memory.predict(NOW), memory.predict(NOW, precision=precision, carry=target)
    assert result.filter("review")["suggested"].to_list() == plain.filter(result["review"])["prediction"].to_list()
    assert result.filter(match="far")["review"].all()
    assert not any(result.filter("review")["prediction"].to_list())
    if target == "codes":
        right = result["prediction"].list.set_intersection(result["codes"].str.split("|")).list.len().sum()
        assert right / result["prediction"].list.len().sum() >= precision - 0.01
    else:
        assert (result["prediction"] == result["queue"]).mean() >= precision - 0.01
    assert 0 < result["review"].mean() < 0.7
    with pytest.warns(NearkinWarning, match="every row is for review"):
        assert memory.predict(NOW, precision=0.9999)["review"].all()


def test_a_threshold_of_the_users_own_gives_just_the_codes_that_reach_it(coder):
    scores = coder.predict(NOW, threshold=0.8)["scores"]
    assert scores.list.min().min() >= 0.8
    assert (scores.list.len() == 0).any()


def test_an_added_story_counts_at_once_and_a_forgotten_one_leaves_no_word(tmp_path):
    memory, asked = learn("codes"), {"text": ["Zirconium smelters halted"]}
    with pytest.warns(NearkinWarning, match="new codes"):
        memory.add({"id": ["new"], "text": ["zirconium smelters at the port"], "codes": ["metal|ship"]})
    assert sorted(memory.predict(asked)["prediction"][0]) == ["metal", "ship"]
    memory.forget("new")
    memory.save(tmp_path / "m.kin")
    with zipfile.ZipFile(tmp_path / "m.kin") as archive:
        for name in archive.namelist():
            text = (
                archive.read(name).decode()
                if name.endswith("json")
                else str(pl.read_parquet(archive.read(name)).rows())
            )
            assert "zirc" not in text
            assert "metal" not in text


@pytest.mark.parametrize("target", ["codes", "queue", "cost"])
def test_a_text_with_nothing_to_go_by_is_far_and_gets_no_confident_answer(target):
    memory, now = learn(target), {"text": [None, "  ", "?!", "zzzz qqqq"]}
    result = memory.predict(now, reasons=1, neighbors=1)
    assert result["note"].to_list() == ["text is blank"] * 2 + ["text has no known word"] * 2
    assert (result["match"] == "far").all()
    if target == "queue":
        assert result["confidence"].to_list() == pytest.approx([max(memory.base_rates.values())] * 4)
    else:
        assert not any(result["prediction"].to_list())
    assert "no past case has a say" in str(memory.explain(now, row=3))
    assert memory.neighbors(now, k=2, by_field=True).height == 8


def test_a_blank_story_in_the_history_is_nobodys_neighbor():
    memory = learn("codes", past=PAST.with_columns(pl.when(pl.int_range(900) >= 100).then("text")))
    assert not set(memory.neighbors(NOW)["neighbor"]) & set(PAST["id"][:100])


def test_an_explanation_names_each_codes_voters_and_their_shared_words(coder):
    explanation = coder.explain({"text": ["wheat harvest crop, vessel port cargo"]})
    assert sorted(code.split()[0] for code in explanation.sentences[0].removeprefix("row 0: ").split(", ")) == [
        "ship",
        "wheat",
    ]
    best = explanation.neighbors.sort("weight").row(-1, named=True)
    shared = set(PAST.filter(id=best["neighbor"])["text"][0].split()) & {
        "wheat",
        "harvest",
        "crop",
        "vessel",
        "port",
        "cargo",
    }
    assert set(best["shared_text"]) <= shared
    assert len(best["shared_text"]) == min(len(shared), 5)
    assert f'{best["neighbor"]}, weight {best["weight"]:.2g}, sharing "{best["shared_text"][0]}"' in str(explanation)


@pytest.mark.parametrize(
    ("past", "asked"),
    [
        (["今天北京的天气很好", "我想买一台新电脑", "股票市场大幅下跌"], "新电脑多少钱"),
        (["ข้าวราคาขึ้นมาก", "น้ำมันดิบลดลง", "เรือจอดที่ท่า"], "น้ำมันแพง"),
        (["bir iki üç dört", "İstanbul çok güzel şehir", "beş alt yedi sekiz"], "ISTAN\u00adBUL"),
        (["ein ganz anderer Satz", "Die ÄPFEL sind reif", "noch etwas mehr hier"], "a\u0308pfel"),
    ],
)
def test_words_are_found_in_any_script(past, asked):
    memory = Memory.learn({"text": past})
    assert (memory.fields["kind"][0], memory.neighbors({"text": [asked]}, k=1)["neighbor"][0]) == ("text", 1)


def test_texts_cut_in_chunks_give_the_same(coder, monkeypatch):
    monkeypatch.setattr(words, "CHUNK", 3000)
    assert_frame_equal(learn("codes").predict(NOW), coder.predict(NOW))


def test_a_ten_megabyte_cell_is_coded(coder, write):
    path = write("id,text\na," + "crude opec " * 10**6 + "\nb," + "x" * 10**7 + "\n")
    assert coder.predict(path)["prediction"].to_list() == [["oil"], []]


def test_codes_are_written_joined_by_bars(python, tmp_path):
    PAST.select("id", "text", "codes").write_csv(tmp_path / "past.csv")
    (tmp_path / "now.csv").write_text("text\nwheat harvest crop vessel port cargo\n")
    printed = python("-m", "nearkin", "predict", "past.csv", "now.csv", "--target", "codes").stdout
    assert printed.splitlines()[1].split(",")[1] in ("wheat|ship", "ship|wheat")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"positive": "oil"}, "no positive class"), ({"balance": True}, "balance"), ({"k": 500}, "up to 200")],
)
def test_options_that_do_not_go_with_codes_are_refused(options, message):
    with pytest.raises(NearkinError, match=message):
        learn("codes", **options)
