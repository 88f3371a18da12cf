"""Programs as text: reading what people type, and printing what reads back."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from jaxenv.envs.compiler._language import DEFINITIONS, OPCODES, OUTPUT, Instruction, Operand, Program
from jaxenv.validate import describe, suggestion

LONGEST_NAME = 64  # in bytes of UTF-8
_LONGEST_TEXT = 1_000_000  # in characters, or bytes of a file
_LONGEST_WORD = 100

_FLOOR_DIVISION = re.compile(r"=\s*(?!input\b)[\w%.]+\s*//\s*[\w%.-]+\s*$", re.IGNORECASE)
_VARIABLE = re.compile(r"%[\w.]+|[^\W\d][\w.]*")
_NUMBER = re.compile(r"[-+]?(?:0x[0-9a-f]+|0b[01]+|[0-9]+)")
_HEADING = re.compile(r"program(?:[\s:]+|$)", re.IGNORECASE)
_NOT_IN_A_NAME = re.compile("[#;=]|//")

_Row = tuple[int, int, bool, int, bool]  # the opcode, then each operand's number and whether it is a variable


def read(source: Any, capacity: int, default_name: str) -> tuple[str, Program]:
    """The name and the program, in NumPy arrays, of a str, bytes or a path."""
    if not isinstance(source, os.PathLike):
        return _parse(_as_text(source), capacity, default_name)
    path = Path(source)
    try:
        return _parse(_as_text(_contents(path)), capacity, _NOT_IN_A_NAME.sub("_", path.stem))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def write(name: str, program: Program) -> str:
    code, lines = program.code, [f"program {name}"]
    rows = np.transpose([code.opcode, *code.left, *code.right])[: program.length].tolist()
    for place, (opcode, left, left_is_variable, right, right_is_variable) in enumerate(rows):
        count, has_result, _ = DEFINITIONS[OPCODES[opcode]]
        operands = (f"{'v' * left_is_variable}{left}", f"{'v' * right_is_variable}{right}")[:count]
        lines.append(f"{f'v{place} = ' * has_result}{OPCODES[opcode]} {', '.join(operands)}".rstrip())
    return "\n".join(lines) + "\n"


def _contents(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise ValueError(
                "it is a folder; give a list of its files" if path.is_dir() else "there is no such file"
            )
        with path.open("rb") as file:
            return file.read(_LONGEST_TEXT + 1)
    except OSError as error:
        raise ValueError(error.strerror) from None


def _as_text(source: Any) -> str:
    if not isinstance(source, (str, bytes, bytearray)):
        raise TypeError(f"a program must be a str, bytes or a pathlib.Path, got {describe(source)}")
    if len(source) > _LONGEST_TEXT:
        raise ValueError(f"a program's text may have {_LONGEST_TEXT:,} characters, and this has more")
    try:
        text = source if isinstance(source, str) else source.decode()
    except UnicodeDecodeError as error:
        line = len(source[: error.start + 1].splitlines())
        raise ValueError(f"line {line}: the text is not UTF-8. Save it in that encoding.") from None
    return text.removeprefix("\ufeff")


def _parse(text: str, capacity: int, default_name: str) -> tuple[str, Program]:
    statements = [
        (line, statement.strip())
        for line, content in enumerate(re.split(r"\r\n?|\n", text), 1)
        for statement in _without_comment(content).split(";")
        if statement.strip()
    ]
    if statements and (name := _heading(statements[0][1])) is not None:
        name = _checked_name(name, f"line {statements.pop(0)[0]}: the program's name")
    else:
        name = _checked_name(default_name, "for want of a line 'program NAME', the file's name")

    rows: list[_Row] = []
    variables: dict[str, tuple[int, int]] = {}  # each one's place and line
    for line, statement in statements:
        if len(rows) == capacity:
            raise ValueError(
                f"line {line}: the program has {len(statements):,} instructions, but max_instructions is "
                f"{capacity:,}"
            )
        try:
            result, row = _instruction(statement, variables)
        except ValueError as error:
            raise ValueError(f"line {line}: {_with_hint(str(error), text, statements, line)}") from None
        if result:
            variables[result] = len(rows), line
        rows.append(row)
    if not any(row[0] == OUTPUT for row in rows):
        where = (
            f"line {statements[-1][0]}: the program ends with no output" if rows else "the program is empty"
        )
        raise ValueError(f"{where}. It needs at least one line such as 'output x'.")

    table = np.zeros((5, capacity), np.int32)
    table[:, : len(rows)] = np.transpose(rows)
    code = Instruction(table[0], Operand(table[1], table[2] == 1), Operand(table[3], table[4] == 1))
    return name, Program(code, np.int32(len(rows)))


def _without_comment(line: str) -> str:
    """In `y = x // 2` the slashes stay, and are refused: read as a comment, they would leave a copy."""
    code = line.partition("#")[0]
    return code if _FLOOR_DIVISION.search(code) else code.partition("//")[0]


def _with_hint(fault: str, text: str, statements: list[tuple[int, str]], line: int) -> str:
    if re.fullmatch(r"[^\s=]+\.\w+", text[:300]):
        return f'{fault} To read a file, give a pathlib.Path, or in a shell "programs=$(cat FILE)".'
    if fault.startswith("unknown opcode") and sum(other == line for other, _ in statements) > 1:
        return f"{fault} A ';' ends an instruction, and a comment starts with # or //."
    return fault


def _heading(statement: str) -> str | None:
    found = _HEADING.match(statement)
    return statement[found.end() :] if found and "=" not in statement else None


def _checked_name(name: str, subject: str) -> str:
    name = " ".join(name.split()).lstrip(": ")
    if not name or not name.isprintable():
        raise ValueError(f"{subject} must be printable text, got {describe(name)}")
    if (size := len(name.encode())) > LONGEST_NAME:
        raise ValueError(f"{subject} has {size:,} bytes, but the limit is {LONGEST_NAME}")
    return name


def _instruction(statement: str, variables: dict[str, tuple[int, int]]) -> tuple[str, _Row]:
    """The name of the statement's result, if it has one, and its row."""
    if _heading(statement) is not None:
        raise ValueError(
            "'program NAME' must come first, and once. Give several programs as a list of texts."
        )
    result, equals, rest = (part.strip() for part in statement.lower().rpartition("="))
    words = rest.replace(",", " ").replace("\N{MINUS SIGN}", "-").split()
    if (longest := max(map(len, [result, *words]))) > _LONGEST_WORD:
        raise ValueError(f"a word has {longest:,} characters, but the limit is {_LONGEST_WORD}")
    if equals and not _VARIABLE.fullmatch(result):
        raise ValueError(f"{result!r} cannot name a variable. Use a name such as x, sum_2 or %3.")
    if result in variables:
        raise ValueError(f"{result!r} is defined twice, first on line {variables[result][1]}")
    if not words:
        raise ValueError("an opcode is missing")
    if equals and len(words) == 1 and words[0] not in OPCODES and _is_operand(words[0], variables):
        words.insert(0, "copy")

    opcode, *operands = words
    if opcode not in DEFINITIONS and operands and _is_operand(opcode, variables):
        raise ValueError(f"{opcode!r} is no opcode. The opcode comes first, as in 'y = add x, 1'.")
    if opcode not in DEFINITIONS:
        advice = suggestion(opcode, OPCODES) or (
            f" An instruction looks like 'y = add x, 1', with one of: {', '.join(OPCODES)}."
        )
        raise ValueError(f"unknown opcode {opcode!r}.{advice}")
    wanted, has_result, _ = DEFINITIONS[opcode]
    if has_result and not equals:
        raise ValueError(f"{opcode} needs a name for its result, as in 'x = {opcode}{' ...' * bool(wanted)}'")
    if equals and not has_result:
        raise ValueError(f"{opcode} has no result, so leave out '{result} ='")
    if len(operands) != wanted:
        raise ValueError(f"{opcode} takes {wanted} operand{'s' * (wanted != 1)}, got {len(operands):,}")
    left, right = (_operand(word, variables) for word in [*operands, "0", "0"][:2])
    return result, (OPCODES.index(opcode), *left, *right)


def _is_operand(word: str, variables: dict[str, tuple[int, int]]) -> bool:
    return word in variables or word[0] in "+-0123456789"


def _operand(word: str, variables: dict[str, tuple[int, int]]) -> tuple[int, bool]:
    if word in variables:
        return variables[word][0], True
    if _VARIABLE.fullmatch(word):
        raise ValueError(f"{word!r} is used before it is defined.{suggestion(word, variables)}")
    if not _NUMBER.fullmatch(digits := word.replace("_", "")):
        raise ValueError(f"{word!r} is neither a variable nor a whole number")
    number = int(digits, 16 if "x" in digits else 2 if "b" in digits else 10)
    if not -(2**31) <= number < 2**32:
        raise ValueError(f"{word} is out of range: a number has 32 bits, from {-(2**31)} to {2**32 - 1}")
    return (number + 2**31) % 2**32 - 2**31, False
