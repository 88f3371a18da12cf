"""Real LLVM pass ordering, played by a policy that was trained on `PassOrdering-v0`.

`python -m examples.llvm_pass_ordering`, after `pip install ".[gymnasium]" llvmlite`. The environment is an
ordinary Gymnasium one. Its graphs have PassOrdering's node and edge features, and its actions are numbered as
the passes most like them there, so the policy's weights fit as they are.
"""

import argparse

import gymnasium
import jax
import llvmlite.binding as llvm

import jaxenv
from jaxenv import interop, spaces

# A fixed list: some of llvmlite's other passes write files, or start a viewer.
PASSES = {
    "fold-constants": "sccp",
    "propagate-copies": "simplify_cfg",
    "simplify": "instruction_combine",
    "reassociate": "reassociate",
    "factor": "aggressive_instcombine",
    "reduce-strength": "jump_threading",
    "forward-stores": "sroa",
    "common-subexpressions": "new_gvn",
    "dead-stores": "dead_store_elimination",
    "dead-code": "aggressive_dce",
}
STOP = len(PASSES)

TOY = jaxenv.make("PassOrdering-v0")
OPCODES = {"ret": "output", "sdiv": "div", "lshr": "shr"} | {
    name: name for name in TOY.observation_space.node_space["opcode"].names
}

PROGRAMS = {
    "polynomial": """
        define i32 @f(i32 %x, i32 %y) {
          %cell = alloca i32
          %k = add i32 2, 2
          %a = mul i32 %x, %k
          store i32 %y, ptr %cell
          store i32 %a, ptr %cell
          %b = load i32, ptr %cell
          %c = add i32 %b, 3
          %d = add i32 %c, %y
          %e = add i32 %d, 5
          %unused = xor i32 %e, %x
          %again = mul i32 %x, %k
          %f = sub i32 %e, %again
          ret i32 %f
        }""",
    "branch": """
        define i32 @f(i32 %x, i32 %y) {
          %cell = alloca i32
          %limit = shl i32 1, 4
          %is_small = icmp ult i32 %limit, 100
          br i1 %is_small, label %small, label %large
        small:
          %a = mul i32 %x, 8
          %b = add i32 %a, 0
          store i32 %b, ptr %cell
          br label %end
        large:
          %c = udiv i32 %x, 7
          store i32 %c, ptr %cell
          br label %end
        end:
          %d = load i32, ptr %cell
          %e = xor i32 %d, %y
          %f = xor i32 %e, %y
          ret i32 %f
        }""",
    "loop": """
        define i32 @f(i32 %x, i32 %y) {
        entry:
          %sum = alloca i32
          store i32 0, ptr %sum
          %count = and i32 %y, 7
          br label %body
        body:
          %i = phi i32 [0, %entry], [%next, %body]
          %old = load i32, ptr %sum
          %a = mul i32 %i, %x
          %b = mul i32 %x, %i
          %c = add i32 %old, %a
          %d = add i32 %c, %b
          store i32 %d, ptr %sum
          %next = add i32 %i, 1
          %goes_on = icmp ule i32 %next, %count
          br i1 %goes_on, label %body, label %end
        end:
          %e = load i32, ptr %sum
          %f = or i32 %e, 0
          ret i32 %f
        }""",
}


class LLVMPassOrdering(gymnasium.Env):
    """An action runs one LLVM pass on a function. The reward is the fall in its count of instructions."""

    observation_space = gymnasium.Space()  # Gymnasium's Graph cannot hold named features
    action_space = gymnasium.spaces.Discrete(STOP + 1)

    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self.machine = llvm.Target.from_default_triple().create_target_machine()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.name = str(self.np_random.choice(list(PROGRAMS)))
        self.module = llvm.parse_assembly(PROGRAMS[self.name])
        return self.report()

    def step(self, action):
        before = len(self.instructions())
        if action != STOP:
            manager = llvm.create_new_module_pass_manager()
            getattr(manager, f"add_{list(PASSES.values())[action]}_pass")()
            manager.run(self.module, llvm.create_pass_builder(self.machine, llvm.PipelineTuningOptions()))
        obs, info = self.report()
        return obs, before - info["instructions"], bool(action == STOP), False, info

    def instructions(self):
        return [each for block in self.module.get_function("f").blocks for each in block.instructions]

    def report(self):
        return program_graph(self.instructions()), {
            "program": self.name,
            "instructions": len(self.instructions()),
        }


def program_graph(instructions):
    """ProGraML's graph: a node for each instruction, variable and constant, and control and data edges."""
    graph = {"nodes": [], "edges": [], "senders": [], "receivers": []}
    numbers = {}

    def node(value, type, opcode="none", constant="none"):
        if (value, type) not in numbers:
            numbers[value, type] = len(numbers)
            graph["nodes"].append({"type": type, "opcode": opcode, "constant": constant})
        return numbers[value, type]

    def edge(sender, receiver, flow, position=0):
        graph["senders"].append(sender)
        graph["receivers"].append(receiver)
        graph["edges"].append({"flow": flow, "position": min(position, 1)})

    first_of_block = {}
    for each in instructions:
        first_of_block.setdefault(each.block, node(each, "instruction", OPCODES.get(each.opcode, "none")))
    for number, each in enumerate(instructions):
        if number != first_of_block[each.block]:
            edge(number - 1, number, "control")
        if str(each.type) != "void":
            edge(number, node(each, "variable"), "data")
        for position, operand in enumerate(each.operands):
            if operand.value_kind == llvm.ValueKind.basic_block:
                edge(number, first_of_block[operand], "control")
            elif operand.is_constant:
                edge(node(operand, "constant", constant=constant_kind(operand)), number, "data", position)
            else:
                edge(node(operand, "variable"), number, "data", position)
    return graph


def constant_kind(operand):
    if operand.value_kind != llvm.ValueKind.constant_int:
        return "other"
    value = operand.get_constant_value()
    return {0: "zero", 1: "one"}.get(value, "other" if value & (value - 1) else "power-of-two")


def make_llvm(num_envs):
    return interop.from_gymnasium(
        lambda: gymnasium.wrappers.TimeLimit(LLVMPassOrdering(), TOY.max_episode_steps),
        num_envs,
        observation_space=TOY.observation_space,
        info_space=spaces.Dict(program=spaces.Text(16), instructions=spaces.Box(0, 999, (), "int32")),
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--total-steps", type=int, default=200_000, help="of training, on PassOrdering-v0")
    agent = jaxenv.agents.PPO.tuned(TOY, total_steps=parser.parse_args(arguments).total_steps)
    policy = agent.policy(agent.train(jax.random.key(0))[0], greedy=False)
    with make_llvm(8) as env:
        for name, player in (("random actions", None), ("PassOrdering's policy", policy)):
            steps = jaxenv.rollout(env, player, jax.random.key(1), 100).trajectory
            removed = steps.info["episode_return"][steps.done]
            print(f"{name}: {removed.mean():.1f} LLVM instructions removed, over {len(removed)} episodes")


if __name__ == "__main__":
    main()
