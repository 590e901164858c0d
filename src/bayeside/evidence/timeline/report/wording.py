"""What a running risk is a risk of, in words."""

from bayeside.model.encoders import Clock


def time_label(clock: Clock) -> str:
    return f"{clock.unit.capitalize() or 'Time'} since admission"
