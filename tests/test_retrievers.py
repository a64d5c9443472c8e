import bm25s
import pytest
from helpers import MINILM, context_for, scripted
from hypothesis import given
from hypothesis import strategies as st

from memsys import InputError

SMALL = [f"dense:embedder={MINILM}", f"hybrid:embedder={MINILM}", f"rerank:first.embedder={MINILM}"]
FACTS = ["Drives a blue van", "Is allergic to peanuts", "Plays the cello", "Has a terrier named Bo"]
SCRIPTS = {
    "花生": ["我住在上海", "我对花生过敏", "我养了一只猫"],
    "ラーメン": ["東京に住んでいます", "毎週ラーメンを食べます", "犬を飼っています"],
    "고양이": ["서울에 삽니다", "저는 고양이를 키웁니다", "커피를 좋아해요"],
    "แมว": ["ฉันอยู่กรุงเทพ", "ฉันเลี้ยงแมวสองตัว", "ฉันชอบกาแฟ"],
    "кошка": ["Живу в Казани", "Гуляю с кошкой", "Люблю кофе"],
}


def ranking(spec, texts, query, k=10):
    retriever = scripted().build("retriever", spec)
    retriever.index(texts)
    return [hit.position for hit in retriever.search(query, k)]


@pytest.mark.parametrize("spec", ["bm25", "hybrid"])
@pytest.mark.parametrize("keyword", SCRIPTS)
def test_a_keyword_finds_its_memory_in_any_script(spec, keyword):
    assert ranking(spec, SCRIPTS[keyword], keyword)[0] == 1


def test_a_query_in_another_script_finds_an_english_memory():
    assert ranking("dense", FACTS, "我会演奏什么乐器？")[0] == 2


@pytest.mark.parametrize("spec", [*SMALL, "hybrid"])
def test_meaning_is_found_without_a_shared_word(spec):
    found = ranking(spec, FACTS, "Which musical instrument?")
    assert found[0] == 2
    assert sorted(found) == [0, 1, 2, 3]


@pytest.mark.parametrize("spec", ["bm25", *SMALL])
def test_empty_pools_and_queries_are_no_error(spec):
    assert ranking(spec, [], "cello") == []
    assert sorted(ranking(spec, ["", "the"], "")) == [0, 1]
    assert len(ranking(spec, FACTS, "cello", k=2)) == 2


@pytest.mark.parametrize("spec", ["bm25", *SMALL])
def test_each_text_finds_itself_as_the_pool_grows_and_shrinks(spec):
    retriever = scripted().build("retriever", spec)
    a, b, c, d = FACTS
    for pool in ([a, b], [a, b, c], [a, c], [a, c, d]):
        retriever.index(pool)
        assert [pool[retriever.search(text, 1)[0].position] for text in pool] == pool
        assert len(retriever.search(b, 10)) == len(pool)


def test_reranking_reorders_only_its_depth():
    query = "Which musical instrument?"
    assert ranking("rerank:first=bm25", FACTS, query)[0] == 2
    assert ranking("rerank:first=bm25,depth=2", FACTS, query)[2:] == [2, 3]


def test_an_embedder_is_refused_as_a_reranker():
    with pytest.raises(InputError, match="not a cross-encoder"):
        ranking(f"rerank:first=bm25,model={MINILM}", FACTS, "cello")


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("Malmo", "I moved to Malmö", "I moved"),
        ("Malmö", "I moved to Malmo", "I moved"),
        ("tromso", "We met in Tromsø", "We met"),
        ("lodz", "We met in Łódź", "We met"),
        ("strasse", "Die Straße ist lang", "Die Gasse"),
        ("istanbul", "İSTANBUL", "Ankara"),
        ("Diyarbakir", "Diyarbakır", "Ankara"),
        ("da nang", "Đà Nẵng", "Huế"),
        ("αθηνα", "Αθήνα", "Πάτρα"),
        ("елка", "ёлка", "палка"),
        ("كتب", "كَتَبَ", "قلم"),
        ("йод", "йод дома", "иод"),
        ("ガス", "ガスです", "カス"),
        ("कुल", "कुल दस", "कल"),
        ("ข้าว", "ข้าวผัด", "ขาว"),
        ("달", "달이", "다"),
        ("C#", "I write C# daily", "I write C++ and C"),
        ("c++", "I write C++17 daily", "I write C# and C"),
        ("C", "I write C daily", "I write C++"),
        ("f#", "A sonata in F♯", "A sonata in F"),
        (".net", "I use ASP.NET daily", "A net"),
        ("disney", "I watch Disney+", "I watch"),
        ("A+", "My blood is A+ they say", "My blood is A-"),
        ("O-", "My blood is O-, they say", "My blood is O+"),
        ("vitamin d", "I take vitamin D daily", "I'd take vitamin C"),
        ("vitamin D", "i take vitamin d daily", "I'd take vitamin C"),
        ("hepatitis b", "Tested for hepatitis B", "Hepatitis A"),
        ("plan A", "Plan A means Paris", "A plan"),
        ("what was plan a about", "Plan A means Paris", "I have a plan"),
        ("IT", "She works in IT", "It works"),
        ("it job", "An IT job in Leeds", "It is a job"),
        ("the US", "We toured the U.S. by bus", "Join us"),
        ("us visa", "My US visa came", "A visa for us"),
        ("May", "We marry in May", "I may"),
        ("what happens in may", "We marry in May", "May I?"),
        ("Who is Will?", "Will plays the drums", "Will you? I will"),
        ("who is will", "I borrowed Will's drums", "I will"),
        ("Will", "my friend will plays drums", "I play"),
        ("don", "Don plays the drums", "I don’t"),
        ("The Who", "I saw The Who live", "Who saw the film?"),
    ],
)
def test_bm25_tells_apart_what_people_do(query, wanted, other):
    assert ranking("bm25", [other, wanted], query)[0] == 1


def test_a_stop_word_in_a_query_does_not_find_a_name_by_itself():
    texts = ["I adopted two old dogs last week", "IT", "Plan A"]
    retriever = scripted().build("retriever", "bm25")
    retriever.index(texts)
    assert [hit.position for hit in retriever.search("is it a dog", 3) if hit.score] == [0]


@given(st.lists(st.lists(st.sampled_from(["bee", "oboe", "tram", "moss"])), min_size=1).filter(any))
def test_bm25_scores_as_an_independent_library_does(documents):
    ours, theirs = context_for().build("retriever", "bm25"), bm25s.BM25()
    ours.index([" ".join(words) for words in documents])
    theirs.index(documents, show_progress=False)
    scores = dict(ours.search("bee tram", len(documents)))
    expected = theirs.get_scores(["bee", "tram"])
    assert [scores.get(n, 0) for n in range(len(documents))] == pytest.approx(expected, rel=1e-5)
