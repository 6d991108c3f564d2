"""The search policy: every number that says where fits start, when they are tried again, how many
make a median, and which are believed. The rest of this package carries it out.

A cascade converges from about a fifth of the object's size away, and its result varies a little
with the start. So more starts buy reach, and a median buys steadiness, each at the price of a fit.
Lengths are in object sizes, and directions are complex numbers in the object's frame. The values
were chosen on faces and scenes that were held out of the training data. What a tracker skips was
set by its time on clips, and checked on made scenes with newcomers.
"""

import math

# Medians. Their starts are these small changes of pose, any odd number of which about cancel.
NUDGE_AXES = (1 + 0j, 1.04 + 0.04j, 0.96 - 0.04j, 1.04 - 0.04j, 0.96 + 0.04j, 1.07 + 0j, 0.93 + 0j)
NUDGE_SHIFTS = tuple(z / 100 for z in (0j, 3 + 1j, -3 - 1j, -1 + 3j, 1 - 3j, -2 - 2j, 2 + 2j))
STEADY_FITS = 3  # the least that outvote one stray fit, where fits are a large part of the cost
# Where a network has placed the object and the first fit reaches this score, the others start from
# where its early phases ended.
SETTLED = 0.9
SMALL_PIXELS = 64  # the size under which such a fit stands alone: more gain 0.01 pixels
CAREFUL_FITS = 7  # 4% less error than one, where a decoding or another detector costs far more

# Aligning from a box.
WRONG_VIEW = 0.15  # a score of the first view below which the others are tried too
RIGHT_VIEW = 0.5  # and the score of one of those, from which the rest are spared
FAILED = 0.1  # a score below which a fit is tried again: 3% less error for 6% more time
RETRY_SHIFTS = (0.17 + 0j, -0.17 + 0j, 0.15j, -0.12j)  # how far off detectors' worst boxes are
WHOLE_IMAGE = 0.95  # a box that covers this share of both sides says "the object is in here"
ANY_WAY_UP_STARTS = 12  # one then lies within 15 degrees, about the spread of training starts
# Which hand an object has is decided among starts at these rolls. A long object that is tilted can
# fail from a level start, and the wrong hand would then win by default.
HAND_TILTS = (0.0, math.radians(-30), math.radians(30))
# A box can hold only a part of its object, as of a fish that is half out of sight, and neither hand
# fits that. Boxes so much larger are then tried, moved by these shares of its longer side along it.
PART_ZOOMS, PART_SHIFTS = (1.6, 1.4, 1.4), (0.0, 0.5, -0.5)
PART_SCORE = 0.4  # below which they are tried
COVER_POWER = 2  # of the share of the box that such a fit spans, in its score: a neighbour's loses

# Finding.
LIKE_WINDOWS = 0.25  # windows this near, in place and in axis, lead to the same fit
SAME_OBJECT = 0.5  # fits this near are of one object, as two faces cannot overlap more
SAME_FIT = SAME_OBJECT / 3  # rough fits this near will end alike, so only one goes on
AXIS_SLACK = 1.5  # times those two: how much the sizes of such fits can differ
MIN_SCORE = 0.15  # by default: about one false face in 30 photos of crowds
CHANCE_PLACES = 1000  # an object that would tile its image more often has its odds cut to match

# Finding with boosted trees.
TREE_TURNS = 6  # directions that cover a full turn, since a window bears 30 degrees either way
HOPEFUL = 0.1  # a first rough fit with this share of the wanted score can still reach it
DOUBTFUL = 0.5  # a hopeful rough fit below this score gets a second one, from where it ended
FAVOURED = 6  # one in so many windows, strongest first, is hopeful whatever its first score
GATE_WEIGHT = 0.7  # in a found score's geometric mean: the gate has seen far more background

# Finding with networks.
NETWORK_TURNS = 4  # likewise, for 45 degrees either way
# Objects are looked for in all directions from this many times the detector's smallest size, and
# from this share of the image's shorter side. That adds at most three quarters to the scan.
TURNED_SIZE, TURNED_SHARE = 2, 1 / 7
PROPOSED_LOG_ODDS = -1.0  # twice as many windows would add under 1% of faces
# The proposer looks again where it says that the object is, for a tenth of the verifier's work. The
# mean of its two log odds must reach these, by whether the window is upright or that is rare. About
# half of the windows then go, with under 1% of the faces.
SECONDED_LOG_ODDS, SECONDED_TURNED_LOG_ODDS = -1.0, -0.6
# An upright window that would tile its image less often than this needs only these log odds, both
# times. There are few such, and they find 4% more of the covered faces that fill a photo.
LARGE_PLACES, LARGE_LOG_ODDS = 40, -1.6
LEAST_PROPOSALS, PIXELS_PER_PROPOSAL = 2000, 100  # a limit that only a useless proposer meets
# The verifier learned from as many objects as hard backgrounds. In a search objects are rarer than
# that, by these log odds: in general, where one is expected, and besides if it is not upright.
RARITY, EXPECTED_RARITY, TURNED_RARITY = 3.1, 1.5, 2.0
# One that would tile its image less often than this has its odds raised to match, up to 4 times:
# on validation scenes, no false face so large comes near a passing score.
FEW_PLACES, LEAST_ODDS_AGAINST = 100, 0.25
UPRIGHT = math.radians(60)
SURE_LOG_ODDS = 5.0  # of a first look, from which weaker windows on the same object get none
SURE_REACH = 0.3  # from its centre, which leaves a face that is half behind it its own windows
SURE_COMPARED = 32  # such objects, the latest, that a window is compared with
FIRST_LOOK_WEIGHT = 0.4  # in the mean of two looks, which is fooled less often than either
FIRST_LOOK_SLACK = 2.0  # log odds that a second look, from the right place, can still add
# The judge's log odds count too, but little and up to a limit: a masked face is a poor fit.
JUDGE_WEIGHT, JUDGE_LOG_ODDS = 0.25, 4.0

# Tracking.
TRUSTED = 0.25  # the judge's score below which a verifier, if there is one, has the last word
HAND_OVER = 0.02  # how much nearer another view's mean shape must be: for a head, 3 degrees of yaw
HAND_OVER_SCORE = 0.5  # the share of the old view's score that the new one must reach
HAND_OVER_SECONDS = 0.15  # over which the gap between the two views' fits dies away
ADMIT = 0.3  # the score of a new object: above a photo's, as background gets many chances
KEEP = 0.05  # the score of a tracked one: its place is evidence too
SURE = 0.85  # the score from which the search leaves a tracked object's place alone
MOVING = 0.05  # a move from which smoothing lets all noise through, so a median takes over
JUMP = 0.15  # a move near the edge of the cascade's reach, after which a fit is in doubt
SCORE_DROP = 0.25  # so is a fit that keeps only this share of its last score
RECOVERY_SHIFTS = (0.25 + 0j, -0.25 + 0j, 0.25j, -0.25j)  # these about double the reach
GRACE_SECONDS = 0.6  # for which a lost object can come back under its id: a passing hand
RETURN_REACH = 0.7  # how far from where it was lost that can be
RETURN_ZOOM = 4 / 3  # and by what factor its size can differ
SWEEP_SECONDS = 0.44  # in which the whole frame is searched once: newcomers show in half a second
SWEEP_WINDOWS = 2  # the strongest of each tile, which are always tried
SWEEP_SMALLEST = 0.07  # of the frame's shorter side, so that the cost does not grow with it
SWEEP_MIN_SIZE = 1.1  # times the detector's own: that spares a sixth of the search

# What a tracker skips. A newcomer changes the picture, so a round can leave still places out.
SWEEP_TAPS = 2  # at most: what aliasing hides in one round shows in another
WHOLE_VISITS = 12  # on one in so many, a tile is searched whatever has changed: 5 s if upright
STIRRED = 0.15  # the change of a pixel, as a share of the mean level, that noise does not reach
STIRRED_SHARE = 0.3  # of a newcomer's area that must have changed so: some of it is like its ground
STIRRING_SIZE = 1.3  # what a newcomer covers, which must span the gap between watched pixels
OWN_STIR = 1.25  # how far from its centre a tracked object changes the picture: hair and a collar
# While an object keeps its shape, the early phases would end where they did, and are not run.
QUIET = 0.02  # the mean move of the points, from where they were expected, up to which that holds
QUIET_SECONDS = 0.5  # after which the early phases run anyway
