"""Receipts, and the record that lets an operation be repeated or asked about safely."""

import json
import re
from typing import NamedTuple

from circle_tui.format.wire import Counts, Receipt, request_hash
from circle_tui.hub.findings import CONFLICTS, PROJECTIONS, VERIFICATION, Findings
from circle_tui.hub.refusals import RETRY_SECONDS, Refused
from circle_tui.hub.requests import Call, Operation, Paged, validated
from circle_tui.hub.schema import operations, ours, same
from circle_tui.hub.space import Json, Space, timestamp

# What a stored reply counts against capacity. It is flat, since a Result states the total.
RECORD_BYTES = 512

_FIND = operations.select().where(
    ours(operations), same(operations.c.epoch, "epoch"), same(operations.c.id, "id")
)
_CURSOR = re.compile(r"([\w-]+)\.([0-9a-f]*)\.([0-9a-fA-F-]*)\.([0-9a-fA-F-]*)")


class Key(NamedTuple):
    """An operation's id, and the route and hash of the request that bears it."""

    id: str
    route: str
    request: str

    @classmethod
    def of(cls, call: Call, operation: Operation) -> "Key":
        request = request_hash(call.route, call.id or None, call.members)
        return cls(operation.operation_id, call.route, request)


class Outcome(NamedTuple):
    """An operation's reply. A commit's lacks its lists, which are those of `generation`."""

    id: str
    reply: Json
    generation: int | None = None

    def page(self, space: Space, brief: bool, cursor: str | None = None) -> Json:
        after = self._position(cursor)
        if self.generation is None:
            return self.reply
        if brief:
            return {**self.reply, VERIFICATION: [], CONFLICTS: [], PROJECTIONS: [], "next": None}
        size = space.settings.limits.page_items
        lists, more = {}, False
        for topic in after:
            found = Findings(space, topic).page(self.generation, after[topic], size + 1)
            more |= len(found) > size
            lists[topic] = [value for _subject, value in found[:size]]
            if found:
                after[topic] = found[:size][-1][0]
        next = ".".join([self.id, *after.values()]) if more else None
        return {**self.reply, **lists, "next": next}

    def _position(self, cursor: str | None) -> dict[str, str]:
        """The last subject that each list has shown."""
        if cursor is None:
            return {VERIFICATION: "", CONFLICTS: "", PROJECTIONS: ""}
        parts = _CURSOR.fullmatch(cursor)
        if not parts or parts[1] != self.id or self.generation is None:
            raise Refused("SOURCE_UNAVAILABLE")
        return {VERIFICATION: parts[2], CONFLICTS: parts[3], PROJECTIONS: parts[4]}


def read_operation(call: Call) -> Json:
    query = validated(Paged, call.members)
    with call.reading() as space:
        row = space.run(_FIND, epoch=query.epoch, id=call.id).first()
        if row is None:
            # Absent in either mode, so that a lost request to switch back is sent again.
            same_epoch = query.epoch == space.epoch
            raise Refused("SOURCE_UNAVAILABLE" if same_epoch else "SYNC_EPOCH_CHANGED")
        if row.route != "mode":  # only a switch's receipt outlives the mode and the epoch
            space.expect_epoch(query.epoch)
        elif space.purging:
            raise Refused("SOURCE_RETRYABLE", retry_after_seconds=RETRY_SECONDS)
        outcome = Outcome(row.id, json.loads(row.reply), row.generation)
        return outcome.page(space, call.brief, query.cursor)


def replay(space: Space, key: Key, epoch: str | None = None) -> Outcome | None:
    row = space.run(_FIND, epoch=epoch or space.epoch, id=key.id).first()
    if row is None:
        return None
    if row.request != key.request:
        raise Refused("IDEMPOTENCY_MISMATCH")
    return Outcome(row.id, json.loads(row.reply), row.generation)


def receipt(space: Space, key: Key, previous_state: str, counts: Counts | None = None) -> Json:
    """Note that an operation took place, and say so."""
    space.never_synced = False
    space.used_bytes += RECORD_BYTES
    return Receipt(
        operation_id=key.id,
        epoch=space.epoch,
        request=key.request,
        previous_state=previous_state,
        state_version=space.version,
        counts=counts or Counts(),
        at=timestamp(space.now),
    ).model_dump()


def record(
    space: Space, key: Key, reply: Json, generation: int | None = None, epoch: str | None = None
) -> Outcome:
    row = {"epoch": epoch or space.epoch, **key._asdict(), "reply": json.dumps(reply)}
    space.insert(operations, [{**row, "generation": generation}])
    return Outcome(key.id, reply, generation)
