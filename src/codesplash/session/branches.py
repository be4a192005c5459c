"""Going back in a conversation, and copying one. Neither touches a file of the workspace."""

import shutil
import uuid
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from codesplash.base.errors import UserError
from codesplash.base.text import plural
from codesplash.protocol import events
from codesplash.protocol.events import Branched, Imported, Record, ThreadMarked, UsageUpdated, UserMessage
from codesplash.protocol.ids import new_id
from codesplash.protocol.ops import Rewind
from codesplash.session.plan import Plan
from codesplash.session.subject import Subject, check_no_restore
from codesplash.store.history import History, Kept
from codesplash.store.recorder import Recorder, timestamp, title_of
from codesplash.store.sessions import NOTES, OUTPUTS, Meta
from codesplash.store.staging import staged
from codesplash.store.tree import MAX_BOUNDARIES, ROOT, Node, Tree

MAX_LISTED = 10


def describe(tree: Tree, node: Node) -> str:
    turn = tree.last_turn(node)
    return "the start" if turn == ROOT else f"the end of “{turn.prompt}”"


def check_ours(history: History) -> None:
    if history.meta.engine == "claude":
        raise UserError("Claude Code keeps its own conversation, so use its own controls for that.")


def rewind(subject: Subject, prefix: str) -> Plan:
    history, tree = subject.history, subject.history.tree
    check_ours(history)
    check_no_restore(history)
    target = tree.find(prefix)
    now, then = ([node for node in tree.ancestry(end) if node.kind == "turn"] for end in (tree.head, target))
    shared = set(now) & set(then)
    left, joined = ([node for node in turns if node not in shared] for turns in (now, then))
    lines = [
        f"The conversation goes on from {describe(tree, target)}. Files stay as they are.",
        *_listed("Set aside, and kept in the tree", left),
        *_listed("Brought back", joined),
    ]

    def carry_out() -> str:
        move(subject, Branched(new_id(), target.id))
        return f"Rewound to {describe(tree, target)}. Files are as they were."

    facts = {"node": target.id, "setAside": [each.id for each in left], "broughtBack": [each.id for each in joined]}
    return Plan("Rewind", lines, facts, carry_out, tree.head.id)


def move(subject: Subject, branch: Branched) -> None:
    """One line in the tree makes it so."""
    history, target = subject.history, subject.history.tree[branch.parent]
    messages, then = history.messages(target) if subject.live else (), history.latest_at(UsageUpdated, target)
    tokens = then.context_tokens if then else 0
    subject.note(branch)
    if subject.live:
        subject.live.engine.send(Rewind(history.latest_at(ThreadMarked, target), messages, tokens))
        subject.live.engine.announce()
    subject.note(UsageUpdated(history.spent, tokens))  # what was spent stays spent


def prompt_of(history: History, prefix: str) -> UserMessage:
    node = history.tree.find(prefix)
    for record in history.events.backward(UserMessage):
        if record.sequence == node.start and isinstance(record.event, UserMessage):
            return record.event
    raise UserError("No prompt was typed there.")


def fork(subject: Subject, prefix: str | None) -> Plan:
    history, tree = subject.history, subject.history.tree
    check_ours(history)
    subject.folder("forks")
    target, id = tree.find(prefix) if prefix else tree.head, str(uuid.uuid4())
    if not tree.turns:
        raise UserError("This session has no turn to fork yet.")

    def carry_out() -> str:
        with staged(_forked(history.meta, id)) as recorder:
            _copy_line(history, target, recorder)
        return f"Forked as {id}. " + ("/resume opens it." if subject.live else f"To open it: codesplash --resume {id}")

    lines = [f"A new session gets the conversation up to {describe(tree, target)}. This one and the files stay."]
    return Plan("Fork", lines, {"node": target.id}, carry_out, tree.head.id, made={"id": id, "sessionId": id})


def fork_in_memory(history: History) -> Recorder:
    """For a session that is not recorded."""
    _copy_line(history, history.tree.head, recorder := Recorder(None, _forked(history.meta, str(uuid.uuid4()))))
    return recorder


def _forked(meta: Meta, id: str) -> Meta:
    title = title_of(f"Fork of {meta.title}")
    return replace(meta, id=id, created=timestamp(), title=title, titled="auto", archived=False, pins=())


def _copy_line(history: History, target: Node, recorder: Recorder) -> None:
    within = history.tree.within(line := history.tree.ancestry(target))
    kept = (each for each in history.transcript.forward() if within(each.sequence))
    nodes = line[1:] if len(line) < MAX_BOUNDARIES else line[-MAX_BOUNDARIES // 2 :]
    origin = Imported("the session that this is a fork of", history.meta.id, "", history.meta.id, history.spent)
    write_copy(recorder, nodes, history.records(node=target), kept, origin, history)


def write_copy(
    recorder: Recorder,
    nodes: Sequence[Node],
    records: Iterable[Record],
    transcript: Iterable[Kept],
    origin: Imported,
    source: History | None = None,
) -> None:
    """Fills a new session, which goes on from the last of `nodes`. Its usage counts in no statistic.

    A fork also gets the model, the mode, the notes and the long tool results of its `source`.
    """
    copy, last = recorder.history, 0
    # With no checkpoints, there is nothing to redo.
    copy.nodes.rewrite(replace(node, kind="rewind", subject="") if node.subject else node for node in nodes)
    for record in records:
        copy.events.append(record)
        last = max(last, record.sequence)
    for kept in transcript:
        copy.transcript.append(kept)
        last = max(last, kept.sequence)
    recorder.sequence = max(last, copy.tree.head.start)
    for name, duplicate in ((OUTPUTS, shutil.copytree), (NOTES, shutil.copy)):
        if source and source.folder and copy.folder and (source.folder / name).exists():
            duplicate(source.folder / name, copy.folder / name)
    status = source.latest(events.SessionStatus) if source else None
    for event in (Branched(new_id(), copy.tree.head.id), origin, UsageUpdated(origin.usage, 0), status):
        if event:
            recorder.note(event)


def _listed(heading: str, turns: list[Node]) -> list[str]:
    more = [f"- and {len(turns) - MAX_LISTED:,} more"] * (len(turns) > MAX_LISTED)
    named = [f"- {turn.prompt}" for turn in turns[:MAX_LISTED]]
    return [f"{heading} ({plural(len(turns), 'turn')}):", *named, *more] if turns else []
