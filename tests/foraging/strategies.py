from hypothesis import strategies as st

from mesa_models.foraging import Birth, Death, Freeze, MoveTarget, Replace, SetParameter, Timeline

SMALL = {
    "n_foragers": 8,
    "width": 12,
    "height": 10,
    "target_dx": 4,
    "target_dy": 3,
    "max_ticks": 600,
    "window": 100,
    "ticks_per_step": 100,
}

ticks, counts = st.integers(0, 600) | st.sampled_from([0, 200, 600]), st.integers(0, 12)
roles = st.sampled_from(["dropper", "free_rider", "undecided", "any"])
inheritances = st.sampled_from(["copy", "shared", "blank"])
events = st.one_of(
    st.builds(Death, ticks, roles, counts),
    st.builds(Death, ticks, roles, fraction=st.floats(0, 1)),
    st.builds(Birth, ticks, roles, counts, inheritances),
    st.builds(Replace, ticks, roles, roles, counts, inheritances),
    st.builds(Freeze, ticks),
    st.builds(MoveTarget, ticks, st.sampled_from([-5, 3, 6]), st.integers(-9, 9)),
    st.builds(SetParameter, ticks, st.just("scheduler"), st.sampled_from(["random", "parallel"])),
    st.builds(SetParameter, ticks, st.sampled_from(["exploration_rate", "evaporation_rate"]), st.floats(0, 1)),
)
timelines = st.lists(events, max_size=6).map(lambda listed: Timeline(*listed))
