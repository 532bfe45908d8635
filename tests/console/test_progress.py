from csconsole.values.records import Seen
from tests.console.driving import drive


def test_a_label_has_a_line_while_it_has_jobs_to_do(sandbox):
    sandbox.write("@pipeline\ndef quick(job): pass")
    actions = sandbox.workspace.actions
    actions.enqueue("quick", [({}, None)], label="[/bold]spring")
    sandbox.drain()
    actions.enqueue("quick", [({}, None)] * 3, label="[/bold]spring", not_before=2**32)

    async def play(console):
        await console.see("[/bold]spring █", "░ 1/4 $0.00", "Judge verdicts")
        actions.cancel([Seen(2), Seen(3), Seen(4)])
        await console._until(lambda: "spring" not in console.screen, "the line to go")

    drive(sandbox.workspace, play)
