"""The Q-learning that both papers use."""

from mesa_models.core.compiling import rule


@rule
def q_update(value: float, reward: float, next_value: float, learning_rate: float, discount: float) -> float:
    """Q(s, a) + alpha (r + gamma V(s') - Q(s, a)), where Q-learning takes V(s') = max Q(s', .)."""
    return value + learning_rate * (reward + discount * next_value - value)


@rule
def best_of(values: tuple[float, ...]) -> float:
    """`max`, without the handling of NaN that makes it slow in compiled code, and in two short chains."""
    even, odd = values[0], values[-1]
    for i in range(0, len(values) - 1, 2):
        even = even if even > values[i] else values[i]
        odd = odd if odd > values[i + 1] else values[i + 1]
    return even if even > odd else odd
