from support.calls import bash, call, together


def test_outcomes_hold_no_words_and_are_repaired_from_the_events(agent, sessions):
    work = together(call("write_file", path="zebra", content="x"), call("read_file", path="missing"), bash("touch yak"))
    id = sessions.turns("first words", "second words", replies=[work])
    first, second = turns = sessions("outcomes", id)
    counts = [first[name] for name in ("status", "toolCalls", "failedCalls", "filesChanged")]
    assert counts == ["completed", 3, 1, 2] and (first["usage"]["inputTokens"], second["usage"]["inputTokens"]) == (
        200,
        100,
    )
    assert sessions("outcomes", id, "--since", first["lastSequence"]) == [second]
    cache = sessions.folder(id) / "outcomes.jsonl"
    whole = cache.read_text()
    assert "words" not in whole and "zebra" not in whole
    for damage in (whole[:-30], "junk"):
        cache.write_text(damage)
        assert sessions("outcomes", id) == turns
    sessions("outcomes", id, "--repair", "--apply")
    assert cache.read_text() == whole
    events = sessions.folder(id) / "events.jsonl"
    events.write_text(events.read_text().rpartition('{"sequence"')[0])
    cache.unlink()
    assert "2 turns: 1 completed, 1 uncertain" in sessions.run("recap", id).stdout and len(agent.model.requests) == 3


def test_titles_and_generated_summaries(agent, sessions):
    id = sessions.turns("look at the parser", "now rewrite the lexer", "yes")
    assert (
        sessions("rename", id, "Parser investigation")["title"]
        == sessions("list")[0]["title"]
        == "Parser investigation"
    )
    assert sessions("rename", id, "--auto")["title"] == "now rewrite the lexer"
    assert "Give a title" in sessions.refused("rename", id, "x", "--auto")
    agent.env["CODESPLASH_MODEL"] = "gpt-5.1"
    agent.script('"A lexer rewrite"\nmore', "It went well.")
    assert sessions("rename", id, "--generate")["title"] == "A lexer rewrite"
    assert sessions("recap", id, "--generate")["generated"] == "It went well."
    request = agent.model.requests[-1]
    assert (request.body["model"], request.body["max_tokens"], request.tools) == ("claude-sonnet-5", 512, {})
    assert request.mentions("look at the parser") and sessions("info", id)["usage"]["inputTokens"] == 500
    assert not sessions.next_request(id).mentions("It went well.")


def test_a_count_of_files_that_was_cut_short_says_so(agent, sessions):
    id = sessions.turns("go", replies=[together(bash("touch f{1..250}"))])
    assert "at least 200 files edited" in agent.cli("session", "recap", id).stdout
