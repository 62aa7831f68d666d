import pytest


@pytest.mark.parametrize(
    ("text", "code", "known"),
    [
        ("abate,lessen\nwary,careful\n", "ambiguous_column", ["lessen", "careful"]),
        ("word,status\nabate,solid\nwary,shaky\n", "ambiguous_status", ["abate"]),
        ("猫,ねこ,cat\n犬,いぬ,dog\n", "other_language", ["cat", "dog"]),
    ],
)
def test_a_page_can_answer_a_question_about_a_file(http, text, code, known):
    response = http.post("/v1/words?level=A1", content=text.encode())
    error = response.json()["error"]
    assert (response.status_code, error["code"]) == (400, code)
    assert "--" not in error["message"]
    choice = error["choices"][-1]
    assert choice["examples"] == known
    answer = {"level": "A1", error["param"]: choice["value"]}
    assert http.post("/v1/words", params=answer, content=text.encode()).json()["known"] == known
