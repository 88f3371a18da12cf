"""`jaxenv play`, with key events posted to pygame's own queue, in a window of SDL's dummy driver."""

import re

import numpy as np
import pygame
import pytest

from jaxenv import spaces
from jaxenv.cli import main
from jaxenv.cli._keys import Keys
from tests.agents.tasks import Quiz


class KeyedQuiz(Quiz):
    action_keys = ("A", None, "space")


@pytest.fixture
def play(monkeypatch, capsys):
    """Presses a key in each frame, or none for "", and gives the lines that follow the legend."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")

    def press(keys, *arguments):
        left, press.frames = [*keys, "escape"], []

        def next_frame():
            press.frames.append(pygame.surfarray.array3d(pygame.display.get_surface()))
            if key := left.pop(0):
                for kind in (pygame.KEYDOWN, pygame.KEYUP):
                    pygame.event.post(pygame.event.Event(kind, key=pygame.key.key_code(key)))

        monkeypatch.setattr(pygame.display, "flip", next_frame)
        assert main(["play", *arguments]) == 0
        press.legend, _, lines = capsys.readouterr().out.partition("quit\n")
        return lines.splitlines()[:-1]

    return press


def test_keys_step_undo_and_restart_and_the_window_follows(play):
    keys = ["right", "x", "backspace", "1", "right", "down", "tab"]
    assert play(keys, "FrozenLake-v1", "--param", "is_slippery=False") == [
        "step 0, reward 0.0, return 0.0, obs 0",
        "right: step 1, reward 0.0, return 0.0, obs 1",
        "step 0, reward 0.0, return 0.0, obs 0",
        "down: step 1, reward 0.0, return 0.0, obs 4",
        "right: step 2, reward 0.0, return 0.0, terminated, obs 5",
        "the episode is over: tab starts another, and backspace steps back",
        "step 0, reward 0.0, return 0.0, obs 0",
    ]
    assert re.search(r"2, right +right", play.legend)
    start, moved, _, undone = play.frames[:4]
    assert (start == undone).all()
    assert (start != moved).any()


@pytest.mark.slow
def test_with_an_fps_time_passes_from_the_first_key_and_no_key_does_nothing(play):
    lines = play(["", "right", "", ""], "MountainCar-v0", "--fps", "1000")
    assert [line.partition(",")[0] for line in lines] == [
        "step 0",
        "right: step 1",
        "coast: step 2",
        "coast: step 3",
    ]


@pytest.mark.slow
def test_an_illegal_move_is_refused_and_both_seats_are_played(play):
    lines = play(["0", "0", "3", "1", "4", "2"], "TicTacToe-v0")
    assert lines[2] == "0 is not legal now. The legal actions are 1, 2, 3, 4, 5, 6, 7, 8"
    assert lines[-1].startswith("2: step 5, reward [1.0, -1.0]")


@pytest.mark.slow
def test_a_box_is_pushed_or_typed(play):
    keys = ["left", "space", "-", ".", "5", "7", "backspace", "return", "9", "return"]
    assert [line.partition(":")[0] for line in play(keys, "Pendulum-v1")[1:4]] == ["[-2.]", "[0.]", "[-0.5]"]


@pytest.mark.slow
def test_the_first_of_several_agents_is_steered(play):
    assert play(["3"], "mpe/SimpleTag")[1].startswith("3: step 1, reward {")


def test_your_own_environment_has_its_own_keys_and_needs_no_picture(play):
    first, *lines = play(["a", "backspace", "1", "backspace", "space"], f"{__name__}:KeyedQuiz")
    rewards = [float(re.search(r"reward (.*?),", line)[1]) for line in lines[::2]]
    assert rewards == np.eye(3)[int(first[-1])].tolist()


@pytest.mark.parametrize("text", ["3", "0,1,1", "0,-1", ",", "0,.5", "0," + "9" * 30])
def test_typed_numbers_must_be_an_action(text):
    keys = Keys(spaces.MultiDiscrete([3, 2]), {})
    assert keys.typed("2,1").tolist() == [2, 1]
    with pytest.raises(ValueError, match="is no action of"):
        keys.typed(text)


def test_an_environment_cannot_take_the_commands_own_keys():
    with pytest.raises(ValueError, match="must not have 'tab'"):
        Keys(spaces.Discrete(2), {"action_keys": ("a", "Tab")})


def test_without_a_window_it_says_so(monkeypatch, capsys):
    monkeypatch.setenv("SDL_VIDEODRIVER", "none-such")
    assert main(["play", f"{__name__}:KeyedQuiz"]) == 2
    assert "play needs a window" in capsys.readouterr().err


@pytest.mark.slow
def test_a_board_game_trains_by_self_play_and_a_person_plays_the_result(play, tmp_path, capsys):
    small = ["--total-steps", "64", "--num-envs", "4", "--set", "num_simulations=2", "--set", "num_steps=8"]
    assert main(["train", "TicTacToe-v0", *small, "--quiet", "--out", str(tmp_path)]) == 0
    assert re.search("(?s)steps of AlphaZero.*against random moves", capsys.readouterr().out)

    opponent = "--opponent", str(tmp_path), "--simulations", "4"
    opening, reply, undone = play(["return", "backspace"], "TicTacToe-v0", *opponent, "--seat", "1")
    assert re.match(r"the opponent plays \d; step 1,", opening)
    assert re.match(r"\d: the opponent plays \d; step 3,", reply)
    assert undone.startswith("step 1,")
    for arguments, reason in [
        (["Hex-v0", *opponent], "a run of alphazero in TicTacToe-v0, not of alphazero in Hex-v0"),
        ([str(tmp_path)], "jaxenv play ID --opponent"),
        (["CartPole-v1", "--opponent", "random"], "two take turns"),
        (["Hex-v0", "--seat", "1"], "need an --opponent"),
    ]:
        assert main(["play", *arguments]) != 0
        assert reason in capsys.readouterr().err


@pytest.mark.slow
def test_moves_of_chess_are_typed_and_told_as_in_uci(play):
    _, refusal, reply = play(
        [*"a2a4", "return", *"a2a3", "return"], "GardnerChess-v0", "--opponent", "random"
    )
    assert refusal.startswith("'a2a4' is no legal move in UCI's notation. Those are a2a3 b1a3")
    assert re.match(r"a2a3: the opponent plays [a-e]\d[a-e]\d; step 2,", reply)
