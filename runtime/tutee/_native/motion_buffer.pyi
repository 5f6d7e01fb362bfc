from tutee.arrays import Array

def header(max_pace_rate: float, leg_count: int) -> Array: ...
def leg(
    start: Array,
    joint_path: Array,
    bend: Array,
    program: Array,
    is_pose: bool,
    speed: float,
    handover: float,
) -> Array: ...
