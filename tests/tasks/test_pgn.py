"""Games of chess as programs and people write them."""

import re
from pathlib import Path

import pytest

from chrest_sim import DataWarning, InputError
from chrest_sim.tasks.experiments.corpora import read_corpus

pytestmark = pytest.mark.filterwarnings("error::chrest_sim.DataWarning")

MOVES = "1. e4 d5 2. e5 f5 3. exf6 Nc6 4. fxg7 Be6 5. gxh8=Q Qd7 6. Nf3 O-O-O 7. Bb5 a6 8. O-O"
END = "2kr1bnQ/1ppqp2p/p1n1b3/1B1p4/8/5N2/PPPP1PPP/RNBQ1RK1"
GAME = f'[Event "x"]\n\n{MOVES} 1-0\n\n'
ENDING = '[FEN "r3k3/1P6/8/8/8/8/8/4K3 w - - 0 1"]\n\n1. bxa8Q+ *\n'


def diagrams(text, move=0):
    Path("games.pgn").write_text(text, "utf-8")
    return read_corpus("games.pgn", move=move).diagrams


def tagged(tags):
    return GAME.replace("\n", f"\n{tags}\n", 1)


FORMS = {
    "standard": GAME,
    "an escaped quote": tagged(r'[White "Al \"Rook\" Jones"] [Site "a \"b\"] c\\"]'),
    "a bare quote": tagged('[White "Al "Rook" Jones"]'),
    "a tag twice": tagged('[Annotator "a"]\n[Annotator "b"]'),
    "Variant Standard": tagged('[Variant "Standard"]'),
    "Variant From Position": tagged('[Variant "From Position"]'),
    "castling with zeros": GAME.replace("O", "0"),
    "no spaces after numbers": GAME.replace("O", "0").replace(". ", "."),
    **{f"promotion as {q}": GAME.replace("=Q", q) for q in ("Q", "(Q)", "/Q", "=q")},
    "en passant": GAME.replace("exf6", "exf6 e.p."),
    "evaluations": GAME.replace("d5", "d5?! +/- $14 2... ").replace("Be6", "Be6-+ N"),
    "comments": GAME.replace("d5", 'd5 {0-1 (\n[%clk 0:01] [Event "y"] --} ; Z0 {\n%x\n'),
    "null moves in variations": GAME.replace("d5", "d5 (1... -- 2. d4 (2. Z0) 0-1)"),
    "no result": GAME.replace("1-0", ""),
    "no tags": f"{MOVES} ½-½\n",
    "a byte-order mark": f"\ufeff{GAME}",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_game_is_read_however_it_is_written(form):
    found = diagrams(FORMS[form] * 2)
    assert len(found) == 30
    assert [found[14]] == [found[29]] == read_corpus([END]).diagrams


@pytest.mark.parametrize("text", [ENDING, ENDING.replace(" 0 1", ""), f'[SetUp "1"]\n{ENDING}'])
def test_a_game_may_start_from_a_position(text):
    assert diagrams(text) == read_corpus(["Q3k3/8/8/8/8/8/8/4K3"]).diagrams


@pytest.mark.parametrize(
    ("game", "kept", "news"),
    [
        (tagged('[Variant "Atomic"]'), 0, "not standard chess: game 2 (line 5, Atomic)"),
        ('[Variant "Crazyhouse"]\n1. N@e4 *\n', 0, "chess: game 2 (line 5, Crazyhouse)"),
        (GAME.replace("Nf3", "Nf4"), 0, "unplayable: game 2 (line 5, at 'Nf4')"),
        (GAME.replace("Nf3", "Sf3"), 0, "unplayable: game 2 (line 5, at 'Sf3')"),
        (GAME.replace("Nf3", "{so"), 0, "unplayable: game 2 (line 5, at '{')"),
        (GAME.replace("Nf3", "(Nf3"), 0, "unplayable: game 2 (line 5, at 'unclosed-variation')"),
        (ENDING.replace("K", "Q"), 0, "unplayable: game 2 (line 5, at its FEN)"),
        (GAME.replace("Nc6", "Z0"), 5, "up to a null move: game 2 (line 5, Z0)"),
        (GAME.replace("Nc6", "--"), 5, "up to a null move: game 2 (line 5, --)"),
    ],
)
def test_a_game_that_is_not_chess_is_counted_and_named(game, kept, news):
    whole = diagrams(GAME)
    with pytest.warns(DataWarning, match=f"games.pgn: 1 of 3 games .*{re.escape(news)}"):
        found = diagrams(GAME + game + GAME.replace("d5", "d5 {so}"))
    assert found == whole + whole[:kept] + whole


def test_many_are_all_counted():
    with pytest.warns(DataWarning, match="25 of 26 games .* and 5 more"):
        assert len(diagrams(tagged('[Variant "Chess960"]') * 25 + GAME, move=2)) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GAME.replace("N", "S") * 2 + "1. e4 e5 *", "Most games cannot be played"),
        (tagged('[Variant "Atomic"]'), "no positions of chess.*Atomic"),
    ],
)
def test_a_file_that_is_mostly_something_else_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        diagrams(text)
