import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.envs.compiler import oracle
from tests.envs.compiler.support import ENV, generated
from tests.support import assert_same

PRINTED = "program Demo\nv0 = input\nv1 = add v0, -16\nstore 3, v1\nv3 = copy 255\noutput v1\n"


@pytest.mark.parametrize(
    "text",
    [
        PRINTED,
        PRINTED.replace("\n", "\r\n"),
        PRINTED.replace("\n", "\r"),
        PRINTED.replace("\n", "; "),
        PRINTED.replace("\n", ";  # a note; with = signs\n\n // another\n"),
        PRINTED.replace(" ", "\t"),
        PRINTED.replace(" ", "\N{NO-BREAK SPACE}").replace("-", "\N{MINUS SIGN}"),
        PRINTED.replace(",", ""),
        PRINTED.replace(" = ", "=").replace(", ", ","),
        PRINTED.upper().replace("DEMO", "Demo"),
        PRINTED.replace("program", "\n  Program:").rstrip(),
        PRINTED.replace("v0", "%0").replace("v1", "größe.next").replace("v3", "program"),
        PRINTED.replace("v0", "add").replace("v1", "input"),
        PRINTED.replace("-16", "0xFFFF_FFF0").replace("255", "+0b11111111").replace("3,", "03,"),
        PRINTED.replace("-16", "-0x10").replace("copy ", ""),
        "\ufeff" + PRINTED,
        PRINTED.encode("utf-8-sig"),
        bytearray(PRINTED.encode()),
    ],
    ids=lambda _: "",
)
def test_it_reads_what_people_type(text):
    assert ENV.write(ENV.read(text)) == PRINTED


def test_a_file_names_its_program_and_its_errors(tmp_path):
    path = tmp_path / "Demo.ssa"
    path.write_text(PRINTED.partition("\n")[2])
    assert ENV.write(ENV.read(path)) == PRINTED
    path.write_text("output x")
    with pytest.raises(ValueError, match=r"Demo\.ssa: line 1: 'x' is used before"):
        ENV.read(path)
    for missing, cause in (tmp_path, "it is a folder"), (tmp_path / "other.ssa", "no such file"):
        with pytest.raises(ValueError, match=cause):
            ENV.read(missing)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("y = mull x, 2", "unknown opcode 'mull'. Did you mean 'mul'?"),
        ("y = x + 2", "'x' is no opcode. The opcode comes first, as in 'y = add x, 1'"),
        ("y = x // 2  # half", "'x' is no opcode"),
        ("y = zzz x", "unknown opcode 'zzz'. An instruction looks like 'y = add x, 1'"),
        ("y = input ; mull over", "unknown opcode 'mull'. Did you mean 'mul'? A ';' ends an instruction"),
        ("y = add y, 1", "'y' is used before it is defined"),
        ("X = add x, 1", "'x' is defined twice, first on line 2"),
        ("y = add x", "add takes 2 operands, got 1"),
        ("y = load 1, 000", "load takes 1 operand, got 2"),
        ("y = add x, 4294967296", "4294967296 is out of range"),
        ("y = add x, -2147483649", "-2147483649 is out of range"),
        ("y = add x, 1.5", "'1.5' is neither a variable nor a whole number"),
        ("y = " + "9" * 5000, "a word has 5,000 characters, but the limit is 100"),
        ("add x, 1", "add needs a name for its result"),
        ("y = store 1, x", "store has no result"),
        ("2y = input", "'2y' cannot name a variable"),
        ("y =", "an opcode is missing"),
        ("program late", "'program NAME' must come first"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_gives_the_line_and_the_cause(statement, message):
    with pytest.raises(ValueError, match="^line 4: " + re.escape(message)):
        ENV.read(f"# A comment\r\nx = input\n\n{statement}\noutput x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("output 1\n" * 40, "line 33: the program has 40 instructions, but max_instructions is 32"),
        ("x = input\n", "line 1: the program ends with no output"),
        ("# nothing\n", "the program is empty"),
        ("program " + "é" * 33, "line 1: the program's name has 66 bytes, but the limit is 64"),
        ("program \ud800", "line 1: the program's name must be printable"),
        ("output 1\n# é".encode("latin-1"), "line 2: the text is not UTF-8"),
        (" " * 1_000_001, "may have 1,000,000 characters"),
        ("loops/first.ssa", "To read a file, give a pathlib.Path"),
    ],
    ids=lambda _: "",
)
def test_a_text_as_a_whole_is_refused_with_the_cause(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        ENV.read(text)


@pytest.mark.parametrize("source", [None, 3, ["output 1"], Path])
def test_other_things_than_text_are_refused(source):
    with pytest.raises(TypeError, match=r"must be a str, bytes or a pathlib\.Path"):
        ENV.read(source)


def test_printed_programs_read_back_as_they_were():
    for state in generated(0):
        assert_same(ENV.read(ENV.write(state)), state)
    rng = random.Random(0)
    for text in (oracle.awkward_program(rng, size) for size in range(5, 33)):
        assert ENV.write(ENV.read(text)) == text


def reads_soundly_or_says_why(text):
    try:
        printed = ENV.write(ENV.read(text))
    except ValueError as error:
        if not re.match(r"line \d+: |the program is empty", str(error)):
            raise
    else:
        assert ENV.write(ENV.read(printed)) == printed
        assert oracle.run(printed, range(32), range(8))


PIECES = st.sampled_from(
    [*"=,;#%-_: \t\r\n\0x0", "v1", "0x", "//", "program ", "input", "store", "9" * 10, "İ"]
)


@settings(max_examples=200)
@given(st.text() | st.binary() | st.lists(PIECES).map("".join) | st.text().map("program {}\noutput 1".format))
def test_any_text_is_read_or_refused_by_line(text):
    reads_soundly_or_says_why(text)


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.integers(0, len(PRINTED)), st.integers(0, 4), PIECES | st.text(max_size=2)), max_size=3
    )
)
def test_a_mistyped_program_is_read_or_refused_by_line(edits):
    text = PRINTED
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    reads_soundly_or_says_why(text)
