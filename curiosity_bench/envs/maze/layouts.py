"""These are the built-in mazes. Runs are hashed with the drawings, so an edit starts new runs."""

SMALL = """
###########
#...#.V..S#
#.#.1.V#.##
#.####V####
#HHH#######
##2#V###.##
##..V.3..##
####V##HHH#
#####cc#.##
####ccc4..#
###########
"""

# The small maze's parts in another order, so that tuning never sees a maze that is reported.
TUNING = """
###########
#S..#######
##HHH#..cc#
###.##4#cc#
#.1.##V##c#
#.####V####
#.#V##V...#
#..V####.##
#.#V.2.#3.#
#.####HHH##
###########
"""

LARGE = """
#####################
#.....#.....#V#....S#
#.###.#.###..V..##..#
#.#...1...#.#V#.....#
#.#.#######.#####.###
#.#.....#...#...#...#
#.#######.###.#.###.#
#HHH#...#.#...#.....#
##.##.#.#############
#..2..#...#V#.......#
#.#######..V..3.###.#
#.#.....###V###.#...#
#.#.###...#####.#.###
#...#.###.#...#HHH#c#
#.###...#.#.#.##.##c#
#.....#...#.#...4ccc#
#####################
"""

# Every view up to the last tracker can be had without leaving the plain floor around the start.
TWISTED = """
#########################
#HHH#HHH#HHH#HHH#HHH#HHH#
#########################
#..S....1>>>2vvv3<<<4...#
#########################
"""

LAYOUTS = {"small": SMALL, "tuning": TUNING, "large": LARGE, "twisted": TWISTED}
