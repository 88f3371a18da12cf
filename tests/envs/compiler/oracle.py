"""The language as its manual defines it, in plain Python. It works from printed text alone."""

import functools

WORD = 2**32
CORNERS = (0, 1, -1, 2, -2, 3, 4, 7, 8, 9, 31, 32, 33, 64, -(2**31), 2**31 - 1, 2**30, -(2**31) + 1)
COSTS = {"input": 0, "output": 0, "mul": 3, "load": 4, "store": 4, "div": 8, "udiv": 8, "urem": 8}


def signed(word):
    return word - WORD if word >= WORD // 2 else word


def divide(a, b):
    a, b = signed(a), signed(b)
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


ARITHMETIC = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": divide,
    "udiv": lambda a, b: a // b if b else 0,
    "urem": lambda a, b: a % b if b else a,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "shl": lambda a, b: a * 2 ** (b % 32),
    "shr": lambda a, b: a // 2 ** (b % 32),
}


@functools.lru_cache(maxsize=64)
def parse(text):
    """For each instruction, its result's name or None, its opcode, and its operands: names or ints."""
    rows = []
    for line in text.splitlines()[1:]:
        words = line.replace(",", "").split()
        result, words = (words[0], words[2:]) if "=" in words else (None, words)
        rows.append((result, words[0], [word if word[0] == "v" else int(word) for word in words[1:]]))
    return rows


def run(text, inputs, memory):
    values, outputs, inputs, memory = {}, [], iter(inputs), [word % WORD for word in memory]
    for result, opcode, operands in parse(text):
        given = [values[operand] if isinstance(operand, str) else operand % WORD for operand in operands]
        if opcode == "input":
            values[result] = next(inputs) % WORD
        elif opcode == "output":
            outputs.append(signed(given[0]))
        elif opcode == "copy":
            values[result] = given[0]
        elif opcode == "load":
            values[result] = memory[given[0] % 8]
        elif opcode == "store":
            memory[given[0] % 8] = given[1]
        else:
            values[result] = ARITHMETIC[opcode](*given) % WORD
    return outputs


def cost(text):
    return sum(COSTS.get(opcode, 1) for _, opcode, _ in parse(text))


def kind(number):
    if number in (0, 1):
        return ("zero", "one")[number]
    return "power-of-two" if (number % WORD).bit_count() == 1 else "other"


def graph(text):
    """Each node's labels, in the manual's order, and the sorted (sender, receiver, flow, position)."""
    rows = parse(text)
    variables = [result for result, _, _ in rows if result]
    constants = list(dict.fromkeys(x for _, _, operands in rows for x in operands if isinstance(x, int)))
    nodes = [("instruction", opcode, "none") for _, opcode, _ in rows]
    nodes += [("variable", "none", "none")] * len(variables)
    nodes += [("constant", "none", kind(number)) for number in constants]
    node_of = {thing: node for node, thing in enumerate(variables + constants, len(rows))}
    edges = [(place - 1, place, "control", 0) for place in range(1, len(rows))]
    for place, (result, _, operands) in enumerate(rows):
        edges += [(place, node_of[result], "data", 0)] if result else []
        edges += [(node_of[operand], place, "data", position) for position, operand in enumerate(operands)]
    return nodes, sorted(edges)


def words(rng, count):
    return [rng.choice(CORNERS) if rng.random() < 0.4 else rng.randrange(WORD) for _ in range(count)]


def awkward_program(rng, size):
    """A program unlike the generator's: corner constants, repeated operands, and addresses that alias."""
    names, lines, recent = ["v0", "v1"], ["v0 = input", "v1 = input"], []
    opcodes = rng.sample([*ARITHMETIC, "copy"], rng.randint(2, 6))
    opcodes += rng.choice([[], ["load", "store"], ["load", "store"] * 2, ["mul"] * 8])
    constants = [*rng.sample(CORNERS, 3), signed(rng.randrange(WORD)), rng.choice((0, 1, -1))]

    def operand(chance_of_constant):
        if rng.random() < chance_of_constant:
            return rng.choice(constants)
        return rng.choice(names[-2:] if rng.random() < 0.7 else names)

    def instruction():
        roll, opcode = rng.random(), rng.choice(opcodes)
        if roll < 0.15:
            return "output", [operand(0)]
        if recent and roll < 0.3:  # an earlier instruction again, perhaps reversed
            opcode, operands = rng.choice(recent[-3:])
            return opcode, rng.sample(operands, 2)
        if recent and roll < 0.5:  # the latest result, with an operand of its own or the result before
            other = rng.choice([*recent[-1][1], names[-2]])
            return rng.choice(["add", "sub"] * 2 + ["xor"]), rng.sample([names[-1], other], 2)
        chances = {"load": [0.8], "store": [0.8, 0.4], "copy": [0.4]}.get(opcode, [0.25, 0.55])
        return opcode, list(map(operand, chances))

    while len(lines) < size - 2:
        opcode, operands = instruction()
        line = f"{opcode} {', '.join(map(str, operands))}"
        if opcode not in ("output", "store"):
            names.append(f"v{len(lines)}")
            line = f"{names[-1]} = {line}"
        recent += [(opcode, operands)] if opcode in ARITHMETIC else []
        lines.append(line)
    return "\n".join(["program awkward", *lines, f"output {names[-1]}", f"output {names[-2]}", ""])
