"""The `play` command: an environment in a window, stepped from the keyboard."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import jaxenv
from jaxenv._util import _extras
from jaxenv.cli._game import Game, Opponent
from jaxenv.cli._loading import load
from jaxenv.cli._output import table
from jaxenv.cli._playing import of_each_seed

_SIDE = 640  # pixels that the picture is enlarged towards
_POLLS_A_SECOND = 60
_REPEAT_MS = 250, 50  # a held key steps again after the first, and then at the second
SIMULATIONS = 200
_MOVES = {"e2e4, return": "that move; a7a8q promotes, and e1g1 castles"}
_COMMON_KEYS = {
    "numbers, return": "that action; commas part its entries",
    "return": "a random legal action",
    "backspace": "one step back",
    "tab": "a new episode",
    "escape": "quit",
}


def play(arguments: argparse.Namespace) -> tuple[Any, str]:
    """Play an environment from the keyboard, in a window."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    pygame = _extras.require("pygame", "play")
    name, env, opponent = _table(arguments)
    game = Game(env, arguments.seed, opponent)
    try:
        pygame.display.init()
        # Without a screen SDL falls back on these, and the command would wait for ever.
        if pygame.display.get_driver() in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
            raise pygame.error("there is no display")
        print(table(game.keys.legend() | (_MOVES if game.has_notation else {}) | _COMMON_KEYS, indent=2))
        _Window(pygame, name, game, arguments.fps).run()
    except pygame.error as error:
        raise OSError(f"play needs a window: {error}") from None
    finally:
        pygame.display.quit()
    info = game.timestep.info
    facts = {"id": name, "episodes": game.episodes, "steps": info["episode_length"]}
    return facts | {"return": info["episode_return"]}, f"{name}: ended at {game.status()}"


def _table(arguments: argparse.Namespace) -> tuple[str, jaxenv.Env, Opponent | None]:
    """The environment's name, the environment, and any opponent."""
    params, wish, simulations = (
        dict(arguments.param),
        arguments.opponent,
        arguments.simulations or SIMULATIONS,
    )
    if Path(arguments.id, "checkpoint.npz").is_file():
        raise ValueError(f"name the game, and then the run: jaxenv play ID --opponent {arguments.id}")
    if wish is None:
        if (arguments.seat, arguments.simulations) != (None, None):
            raise ValueError("--seat and --simulations need an --opponent")
        return *load(arguments.id, params), None
    players = {"random": None, "mcts": jaxenv.MCTS(simulations)}
    if wish.lower() in players:
        (name, env), player = load(arguments.id, params), players[wish.lower()]
    else:
        name, env, player = _trained(arguments.id, params, wish, simulations)
    jaxenv.Agents.require_rivals(env, "--opponent")
    return name, env, Opponent(player, 1 - (arguments.seat or 0))


def _trained(id: str, params: dict[str, Any], path: str, simulations: int) -> tuple[str, jaxenv.Env, Any]:
    from jaxenv.agents import AlphaZero, _runs

    recipe = _runs.read_recipe(_runs.checkpoint_in(path))
    name, env = load(id, recipe["params"] | params)
    if (recipe["id"], _runs.LEARNERS[recipe["agent"]]) != (name, AlphaZero):
        raise ValueError(
            f"{path} is a run of {recipe['agent']} in {recipe['id']}, not of alphazero in {name}"
        )
    agent, state, _ = _runs.load_run(path, env=env)
    assert isinstance(agent, AlphaZero)
    return name, env, agent.searcher(next(of_each_seed(state)), simulations)


class _Window:
    def __init__(self, pygame: Any, name: str, game: Game, fps: int | None) -> None:
        self._pygame, self._name, self._game, self._fps = pygame, name, game, fps
        self._held: dict[str, None] = {}  # in the order of pressing
        self._typed = ""
        self._running = False  # with an fps, time passes from the first key on
        self._last: Any = None
        picture = game.picture()
        shape = np.array((_SIDE // 8, _SIDE) if picture is None else picture.shape[:2])
        self._screen = pygame.display.set_mode((shape[::-1] * max(_SIDE // shape.max(), 1)).tolist())
        self._report(game.beginning)

    def run(self) -> None:
        pygame, clock = self._pygame, self._pygame.time.Clock()
        if self._fps is None:
            pygame.key.set_repeat(*_REPEAT_MS)
        while True:
            tapped: dict[str, None] = {}  # a key may be down and up again between two steps
            for event in pygame.event.get():
                key = pygame.key.name(event.key) if event.type in (pygame.KEYDOWN, pygame.KEYUP) else ""
                if event.type == pygame.QUIT or key == "escape":
                    return
                self._held.pop(key, None)
                if event.type == pygame.KEYDOWN:
                    self._held[key] = tapped[key] = None
                    self._press(key)
            if self._running and not self._game.timestep.done:
                self._act([*self._held, *tapped])
            pygame.display.flip()
            clock.tick(self._fps or _POLLS_A_SECOND)

    def _press(self, key: str) -> None:
        game, typed = self._game, self._typed
        self._typed = ""
        if key in game.keys and not typed:
            self._running = self._fps is not None
            if not self._running:
                self._act(list(self._held))
        elif key in tuple("0123456789.,-" + "abcdefghnqr" * game.has_notation) or (
            key == "backspace" and typed
        ):
            self._typed = typed[:-1] if key == "backspace" else typed + key
            self._pygame.display.set_caption(f"{self._name}: {self._typed}_")
        elif key == "return":
            self._report(lambda: game.step(game.typed(typed) if typed else None))
        elif key in ("backspace", "tab"):
            self._running = False
            self._report(game.undo if key == "backspace" else game.restart)

    def _act(self, keys: list[str]) -> None:
        action = self._game.keys.action(keys)
        self._last = self._last if action is None else action
        self._report(lambda: self._game.step(self._last))

    def _report(self, move: Callable[[], str]) -> None:
        try:
            text = move()
        except ValueError as error:  # a move that cannot be made does not end the game
            text = str(error)
        print(text, flush=True)
        self._pygame.display.set_caption(f"{self._name}: {text[:100]}")
        if (picture := self._game.picture()) is not None:
            surface = self._pygame.surfarray.make_surface(picture.swapaxes(0, 1))
            self._screen.blit(self._pygame.transform.scale(surface, self._screen.get_size()), (0, 0))
