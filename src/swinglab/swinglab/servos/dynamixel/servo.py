"""One Dynamixel's firmware: what reading and writing its control table does."""

from swinglab.servos.dynamixel.control_table import (
    BAUD_RATES,
    CENTRE,
    COUNT,
    COUNTS,
    FULL_PWM,
    POSITION_MODE,
    RAM_START,
    VELOCITY_UNIT,
    Model,
    control_table,
)
from swinglab.servos.dynamixel.packets import Error
from swinglab.servos.presets import GearedServo

_LARGEST_SINGLE_TURN_OFFSET = 1024
_TICKS = 32768
_RESET_BY_MODE = ("Position P Gain", "Velocity P Gain", "Velocity I Gain")


class RefusedError(Exception):
    """A servo answers with an error number. The message gives the reason, as no real one can."""

    def __init__(self, error: Error, reason: str) -> None:
        super().__init__(reason)
        self.error = error


class Dynamixel:
    """A servo that has its ID and is set to 1,000,000 baud. Its torque starts off.

    It is told its joint's motion with `sense`, and asks for `target` and `duty_per_radian`.
    """

    def __init__(self, model: Model, motor: GearedServo, servo_id: int, angle: float) -> None:
        self.model, self._motor = model, motor
        self._table = table = control_table(model)
        self._names = {
            item.address + offset: name
            for name, item in table.items()
            for offset in range(item.size)
        }
        self._pointers = {
            data + i: at + 2 * i for at, data, count in model.indirect for i in range(count)
        }
        self._memory = bytearray(max(self._names) + 1)
        self._time, self._angle, self._rate = 0.0, angle, 0.0
        self._reset(list(table))
        self["ID"], self["Baud Rate"] = servo_id, BAUD_RATES.index(1000000)
        self.reboot()

    def __getitem__(self, name: str) -> int:
        return self._value(name, self._memory)

    def __setitem__(self, name: str, value: int) -> None:
        address, size = self._table[name][:2]
        self._memory[address : address + size] = (value % 256**size).to_bytes(size, "little")

    def _value(self, name: str, memory: bytearray) -> int:
        address, size = self._table[name][:2]
        return int.from_bytes(memory[address : address + size], "little", signed=size > 1)

    def _reset(self, names: list[str] | tuple[str, ...]) -> None:
        for name in names:
            self[name] = self._table[name].initial

    def reboot(self) -> None:
        """Forget all but the EEPROM, which turns the torque off."""
        self._reset([name for name, item in self._table.items() if item.address >= RAM_START])
        self._registered: tuple[int, bytes] | None = None
        self._booted = self._time
        self._forget_turns()
        self["Goal Position"] = self._position

    def factory_reset(self, kept: tuple[str, ...]) -> None:
        self._require_torque_off("a factory reset")
        self._reset([name for name in self._table if name not in kept])
        self.reboot()

    @property
    def baud(self) -> int:
        return BAUD_RATES[self["Baud Rate"]]

    @property
    def target(self) -> float:
        """The joint's angle at which Present Position would be Goal Position (rad)."""
        return self._sign * (self["Goal Position"] - self._zero) * COUNT

    @property
    def duty_per_radian(self) -> float | None:
        """The duty for each radian of error (1/rad), or None while the torque is off."""
        return self["Position P Gain"] * self.model.duty_scale if self["Torque Enable"] else None

    def sense(self, time: float, angle: float, rate: float) -> None:
        """Take the time (s), and the joint's angle (rad) and rate (rad/s)."""
        self._time, self._angle, self._rate = time, angle, rate

    @property
    def _sign(self) -> int:
        return -1 if self["Drive Mode"] else 1

    @property
    def _zero(self) -> int:
        """Present Position at a joint angle of zero."""
        offset = self["Homing Offset"]
        if self["Operating Mode"] == POSITION_MODE and abs(offset) > _LARGEST_SINGLE_TURN_OFFSET:
            offset = 0
        return CENTRE + offset - self._turns * COUNTS

    @property
    def _position(self) -> int:
        return self._zero + round(self._sign * self._angle / COUNT)

    def _forget_turns(self) -> None:
        """The encoder knows the angle only within one turn. Further turns are counted."""
        self._turns: int = (CENTRE + round(self._sign * self._angle / COUNT)) // COUNTS

    def _measure(self) -> None:
        motor, position, rate = self._motor, self._position, self._sign * self._rate
        goal, gain = self["Goal Position"], self.duty_per_radian
        duty = current = 0.0
        if gain is not None:
            duty = min(max(gain * (goal - position) * COUNT, -1), 1)
            current = (duty * motor.voltage - motor.torque_constant * rate) / motor.resistance
        self["Realtime Tick"] = int(1000 * (self._time - self._booted)) % _TICKS
        self["Moving"] = abs(rate) > self["Moving Threshold"] * VELOCITY_UNIT
        self["Present PWM"] = round(duty * FULL_PWM)
        self["Present Current"] = round(current / self.model.current_unit)
        self["Present Velocity"] = round(rate / VELOCITY_UNIT)
        self["Present Position"], self["Position Trajectory"] = position, goal
        self["Present Input Voltage"] = round(10 * motor.voltage)

    def _places(self, address: int, size: int) -> list[int]:
        """Where these bytes really are, once the indirect ones are followed."""
        if address not in self._names or address + size > len(self._memory):
            raise RefusedError(Error.ACCESS, f"it has no {size} bytes at the address {address}")
        pointers = ((at, self._pointers.get(at)) for at in range(address, address + size))
        return [
            at if pointer is None else int.from_bytes(self._memory[pointer : pointer + 2], "little")
            for at, pointer in pointers
        ]

    def read(self, address: int, size: int) -> bytes:
        self._measure()
        return bytes(self._memory[at] for at in self._places(address, size))

    def write(self, address: int, data: bytes) -> None:
        """Write all of the items that these bytes cover or, if one is refused, none."""
        before, (self._memory, names) = self._memory, self._written(address, data)
        changed = {name for name in names if self[name] != self._value(name, before)}
        if "Operating Mode" in changed:
            self._reset(_RESET_BY_MODE)
        switched_on = "Torque Enable" in changed and self["Torque Enable"]
        if changed & {"Operating Mode", "Drive Mode"} or (
            switched_on and self["Operating Mode"] == POSITION_MODE
        ):
            self._forget_turns()
        if switched_on and "Goal Position" not in names:
            self["Goal Position"] = self._position

    def register(self, address: int, data: bytes) -> None:
        """Keep a write for `act`."""
        self._written(address, data)
        self._registered, self["Registered Instruction"] = (address, data), 1

    def act(self) -> None:
        if self._registered is None:
            raise RefusedError(Error.INSTRUCTION, "an Action needs a Reg Write before it")
        registered, self._registered, self["Registered Instruction"] = self._registered, None, 0
        self.write(*registered)

    def _written(self, address: int, data: bytes) -> tuple[bytearray, set[str]]:
        """The memory as a write would leave it, and the items that it covers."""
        if not data:
            raise RefusedError(Error.DATA_LENGTH, "a write needs data")
        memory, places = self._memory.copy(), self._places(address, len(data))
        for at, byte in zip(places, data, strict=True):
            if at not in self._names:
                raise RefusedError(Error.ACCESS, f"it has no item at the address {at}")
            memory[at] = byte
        names = dict.fromkeys(self._names[at] for at in places)
        for name in names:
            self._check(name, self._value(name, memory), set(places))
        return memory, set(names)

    def _check(self, name: str, value: int, places: set[int]) -> None:
        item = self._table[name]
        if not item.allowed:
            raise RefusedError(Error.ACCESS, f"{name} can only be read")
        if item.address < RAM_START:
            self._require_torque_off(f"a write to {name}")
        if not places.issuperset(range(item.address, item.address + item.size)):
            raise RefusedError(Error.DATA_LENGTH, f"{name} needs all of its {item.size} bytes")
        if value not in item.allowed:
            raise RefusedError(Error.DATA_RANGE, f"{name} cannot be {value}")
        if item.emulated and value not in item.emulated:
            choices = " or ".join(map(str, item.emulated))
            raise RefusedError(Error.RESULT_FAIL, f"{name} is emulated only at {choices}")
        if name == "Goal Position" and self["Operating Mode"] == POSITION_MODE:
            low, high = self["Min Position Limit"], self["Max Position Limit"]
            if not low <= value <= high:
                raise RefusedError(Error.DATA_LIMIT, f"{name} must be from {low} to {high}")

    def _require_torque_off(self, what: str) -> None:
        if self["Torque Enable"]:
            raise RefusedError(Error.ACCESS, f"{what} needs the torque to be off")
