"""Random programs: two inputs, a chain of idioms that a careless front end might emit, and the outputs."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxenv import random
from jaxenv.envs.compiler._arrays import put, running_total, take
from jaxenv.envs.compiler._language import OPCODES, Instruction, Operand, Program
from jaxenv.ops import computed_once
from jaxenv.validate import describe

FEWEST_INSTRUCTIONS = 8

# x is the result of the idiom before, and y an earlier one or an input. a, b and c are the results of the
# idiom's own first three instructions. C and D are odd numbers, P and Q powers of two, M and N addresses.
_IDIOMS = (
    # Nothing to gain, unless a neighbour provides it.
    "mul x y; xor a C",
    "shr x 3; xor a x; add b C",
    "div x C; sub a y",
    "store y x; load M; add b x",
    # Constants, which may be an identity, a power of two or an address once they are known.
    "add C D; mul a P; xor x b",
    "copy P; mul a Q; udiv x b; add c y",
    "div C C; div x a",
    "and C 3; store a x; load a",
    # Identities, some of which appear only when another has gone.
    "mul x 1; add a 0",
    "sub y y; mul a x; or x b",
    "add x y; sub a y; div b -1",
    "xor y y; add a P; urem y b; add c x",
    # Repeats.
    "mul x y; mul y x; shr a 5; xor c b",
    "div x C; div x C; sub a b; add x c",
    "copy x; udiv a C; udiv x C; add b c",
    "mul x 4; shl x 2; sub a b; xor x c",
    # Chains and sums of products, which a shift hides.
    "add x C; sub a D; add b P",
    "mul x P; mul a C",
    "xor x C; xor a C; mul b D",
    "mul x C; copy a; mul b D",
    "mul x C; mul x P; add a b",
    "mul x 7; add a x; xor b y",
    "mul x 3; mul x 2; sub a b",
    "udiv x P; urem y Q; add a b",
    # Memory.
    "store M x; load M; add b y",
    "store M P; load M; udiv y b; xor c x",
    "store M C; load M; div b D; add x c",
    "store M y; store M x; load N; add c x",
    "load M; load M; mul a x; add c b",
    # Dead code.
    "mul y C; div a x; xor x D",
)
_INPUTS, _SHORTEST, _LONGEST = 2, 2, 4
_VARIABLES, _DRAWN = "abcxy", "CDPQMN"
_LITERAL_ZERO = 64  # a symbol from `len(_VARIABLES + _DRAWN)` on is a number, less this
_SIZE_SHIFT = 20  # a seed's first three hex digits are its program's size
_PREFIX = "generated-"


@functools.partial(jax.jit, static_argnums=1)
def draw_seed(key: Array, capacity: int) -> Array:
    """Two uint32 words: a size from half of `capacity` up to all of it, then 52 random bits."""
    high, low = computed_once(random.bits(key, (2,)))
    least = max(capacity // 2, FEWEST_INSTRUCTIONS)
    size = least + ((high >> _SIZE_SHIFT) * (capacity - least + 1) >> (32 - _SIZE_SHIFT))
    return jnp.stack([size << _SIZE_SHIFT | high & (1 << _SIZE_SHIFT) - 1, low])


def name_of(seed: Array) -> Array:
    """The bytes of "generated-" and the seed in hex."""
    digits = (seed[:, None] >> np.arange(28, -1, -4, dtype=np.uint32) & 15).reshape(-1).astype(jnp.uint8)
    letters = digits + jnp.where(digits < 10, np.uint8(ord("0")), np.uint8(ord("a") - 10))
    return jnp.concatenate([np.frombuffer(_PREFIX.encode(), np.uint8), letters])


def seed_of(name: str, capacity: int) -> Array:
    if not isinstance(name, str):
        raise TypeError(f"a program's name must be a str, as env.decode_info gives it, got {describe(name)}")
    found = re.fullmatch(_PREFIX + "([0-9a-f]{8})([0-9a-f]{8})", name.strip().lower())
    if not found or (size := int(found[1], 16) >> _SIZE_SHIFT) < FEWEST_INSTRUCTIONS:
        raise ValueError(
            f"{describe(name)} is not a generated program's name, such as 'generated-01b3c4d5e6f7a8b9'"
        )
    if size > capacity:
        raise ValueError(f"{found[0]} has {size:,} instructions, but max_instructions is {capacity:,}")
    return jnp.array([int(word, 16) for word in found.groups()], jnp.uint32)


def generate(seed: Array, capacity: int) -> Program:
    """The seed's program, which is the same at any capacity that holds it."""
    size, places = (seed[0] >> _SIZE_SHIFT).astype(jnp.int32), jnp.arange(capacity, dtype=jnp.int32)
    key = jax.random.wrap_key_data(seed, impl="threefry2x32")
    draws = computed_once(random.bits(key, (capacity // _SHORTEST,))).astype(jnp.int32)
    templates, lengths = _tables()
    idioms = _field(draws, 20, 12) * len(_IDIOMS) >> 12
    ends = _INPUTS + running_total(take(lengths, idioms))
    fits = ends < size  # with room for an output
    count = fits.sum(dtype=jnp.int32)
    results = jnp.concatenate([places[:_INPUTS], ends - 1])  # of the inputs, then of each idiom

    # Each place belongs to one link of the chain. Link `count` is the outputs, of the latest results.
    link = running_total(put(jnp.zeros(capacity, jnp.int32), ends, jnp.int32(1), fits))
    draw, x = take(draws, link), take(results, link + _INPUTS - 1)
    offset, in_chain = places - x - 1, link < count
    y = take(results, link + _INPUTS - 2 - jnp.where(in_chain, _field(draw, 18, 2), offset - 1))
    template = take(templates, take(idioms, link) * _LONGEST + offset)
    template = jnp.where(in_chain, template, _encode("output y"))
    template = jnp.where((places >= _INPUTS) & (places < size), template, _encode("input"))
    left, right = (_operand(_field(template, shift, 8), x, y, draw) for shift in (8, 0))
    return Program(Instruction(template >> 16, left, right), size)


def _operand(symbol: Array, x: Array, y: Array, draw: Array) -> Operand:
    meanings = {
        "x": x,
        "y": y,
        "C": 3 + 2 * _field(draw, 0, 4),
        "D": 3 + 2 * _field(draw, 4, 4),
        "P": 2 << _field(draw, 8, 2),
        "Q": 2 << _field(draw, 10, 2),
        "M": _field(draw, 12, 3),
        "N": _field(draw, 15, 3),
    }
    number = jnp.where(symbol <= _symbol("c"), x + 1 + symbol, symbol - _LITERAL_ZERO)
    for letter, meaning in meanings.items():
        number = jnp.where(symbol == _symbol(letter), meaning, number)
    return Operand(number, symbol < len(_VARIABLES))


def _field(word: Array, shift: int, bits: int) -> Array:
    return word >> shift & (1 << bits) - 1


def _symbol(word: str) -> int:
    return (_VARIABLES + _DRAWN).index(word) if word.isalpha() else _LITERAL_ZERO + int(word)


def _encode(line: str) -> int:
    """A byte each for an instruction's opcode and the symbols of its operands."""
    opcode, left, right, *_ = *line.split(), "0", "0"
    return OPCODES.index(opcode) << 16 | _symbol(left) << 8 | _symbol(right)


def _tables() -> tuple[Array, Array]:
    """The idioms' instructions, `_LONGEST` apart, and their lengths."""
    rows = [[_encode(line) for line in idiom.split(";")] for idiom in _IDIOMS]
    templates = [word for row in rows for word in row + [0] * (_LONGEST - len(row))]
    return jnp.array(templates, jnp.int32), jnp.array([len(row) for row in rows], jnp.int32)
