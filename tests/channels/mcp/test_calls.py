def test_an_approved_call_is_made_once_with_its_exact_arguments_and_gives_its_result(billing):
    billing.start()
    arguments = {"order": "Grüße", "amount": 12.5, "note": None}
    draft = billing.draft("refund", arguments)
    assert (billing.after(draft)["result"], billing.calls) == (None, [])

    done = billing.after(billing.sayso.owner.approve(draft))

    assert billing.after(done, hours=1)["status"] == "sent"
    assert billing.calls == [{"tool": "refund", "arguments": arguments}]
    assert done["result"] == {
        "content": [{"type": "text", "text": "Refunded."}],
        "structuredContent": {"refunded": 12.5},
        "isError": False,
    }
