"""The pipelines that the faults strike."""

CODE = """
    @pipeline
    def gated(job):
        job.step("first", note, "first")
        job.step("second", gate, "second")
        return job.step("third", note, "third")

    @pipeline
    def quick(job):
        return job.step("only", note, f"quick {job.id}")
"""
