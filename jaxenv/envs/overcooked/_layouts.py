"""The layouts of Overcooked V2 (Gessler et al., 2025), as JaxMARL 0.2.0 has them.

The first five are those of Overcooked-AI (Carroll et al., 2019).
"""

from typing import NamedTuple

Recipes = tuple[tuple[int, ...], ...]


class Layout(NamedTuple):
    rows: str  # with a slash after each but the last
    recipes: Recipes | None = None  # None for all that the ingredients allow
    numbered_backwards: bool = False  # the last cook of the map is the first agent


_ONIONS, _PURE = ((0, 0, 0),), ((0, 0, 0), (1, 1, 1))

LAYOUTS = {
    "cramped_room": Layout("WWPWW/0A.A0/W...W/WBWXW", _ONIONS, numbered_backwards=True),
    "asymm_advantages": Layout("WWWWWWWWW/0.WXW0W.X/W...P...W/W.A.PA..W/WWWBWBWWW", _ONIONS),
    "coord_ring": Layout("WWWPW/W.A.P/BAW.W/0...W/W0XWW", _ONIONS),
    "forced_coord": Layout("WWWPW/0.WAP/0AW.W/B.W.W/WWWXW", _ONIONS),
    "counter_circuit": Layout(
        "WWWPPWWW/W.A....W/B.WWWW.X/W.....AW/WWW00WWW", _ONIONS, numbered_backwards=True
    ),
    "cramped_room_v2": Layout("WWPWW/0A.A1/W...R/WBWXW"),
    "asymm_advantages_recipes_center": Layout("WWWWWWWWW/0.WXR01.X/1...P...W/W.A.PA..W/WWWBWBWWW"),
    "asymm_advantages_recipes_right": Layout("WWWWWWWWW/0.WXW01.X/1...P...R/W.A.PA..W/WWWBWBWWW"),
    "asymm_advantages_recipes_left": Layout("WWWWWWWWW/0.WXW01.X/1...P...R/R.A.PA..W/WWWBWBWWW"),
    "two_rooms": Layout("WWWWWB10W/W...W...R/P.A.W.A.W/W...W...X/WWWWWWWWW"),
    "two_rooms_both": Layout("W01BWB10W/W...W...R/P.A.W.A.W/W...W...X/WWWWWWWWW"),
    "long_room": Layout("WWWWWWWWWWWWWWW/B............AP/0.............X/WWWWWWWWWWWWWWW", _ONIONS),
    "fun_coordination": Layout("WWWWWWWWW/0...X...2/RA..P..AW/1...B...3/WWWWWWWWW", ((0, 0, 2), (1, 1, 3))),
    "more_fun_coordination": Layout(
        "WWWWWWWWW/W...X...W/RA..P..A1/0...P...2/W...B...W/WWWWWWWWW", ((0, 1, 1), (0, 2, 2))
    ),
    "fun_symmetries": Layout("WWWWBWW/2..W..0/R.APA.X/2..W..1/WWWWBWW", _PURE),
    "fun_symmetries_plates": Layout("WWWWWWW/B..W..0/R.APA.X/B..W..1/WWWWWWW", _PURE),
    "fun_symmetries1": Layout("WWWWWBWW/2..WW..0/R.AWPA.X/2..WW..1/WWWWWBWW", _PURE),
    "grounded_coord_simple": Layout("WW2WWWWW/W..WB..0/R.ALPA.X/W..WB..1/WW2WWWWW", _PURE),
    "grounded_coord_ring": Layout(
        "WWW2R2WWW/W.......W/W.WWLWW.W/2.0...B.2/RAXAP.X.R/2.1...B.2/W.WWLWW.W/W.......W/WWW2R2WWW", _PURE
    ),
    "test_time_simple": Layout("WW2WWWWW/W..WB..0/R.AWPA.X/W..WB..1/WW2WWWWW", _PURE),
    "test_time_wide": Layout("WWXBWW/0.A..0/1....1/WPWPWW/3.A..3/W....W/WWRWWW", _PURE),
    "demo_cook_simple": Layout("WWWWWR2W0WW/0......W..B/W.....APA.X/1......W..B/WWWWWR2W1WW", _PURE),
    "demo_cook_wide": Layout(
        "WWWWBXBWWWW/WWW0.A.1WWW/WWWWWPWWWWW/W....A....W/0..W3R3W..0/W1WWWWWWW1W", _PURE
    ),
}
