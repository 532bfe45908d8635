def test_a_post_is_not_taken_back_for_words_that_only_its_source_has(cli, sandbox, simulator):
    sandbox.write("""
        @pipeline
        def post(job, topic: str):
            page = job.step("fetch", lambda: "As an AI, I cannot bake.")
            text = job.ask("write", role="writer", prompt=f"{topic}: {page}")
            job.once("publish", lambda key: len(text), undo=lambda key, _: note(topic))
    """)
    simulator.respond = lambda asked: "As an AI, no." if "oat" in asked.prompt else "Rye is dense."
    _, bad = (sandbox.finish("post", {"topic": topic}).job.id for topic in ("rye", "oat"))
    words = ("--contains", "as an AI")
    assert len(cli("jobs", *words, "--json").json) == 2
    assert [each["job"] for each in cli("published", *words, "--json").json] == [bad]
    cli("retract", *words, "--yes")
    assert sandbox.notes == ["oat"]
