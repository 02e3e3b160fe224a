"""A mail's way through the database, one file a step.

1. `ingest` (courier) copies the raw message from the mailbox, unread.
2. `parse` (server) reads it, drops a duplicate, finds its thread and opens a conversation.
3. `classify` leases its text to the agent process, and stores the model's result.
4. `decide` (server) asks the desk, and makes a card or a stop. A card is then the gate's.
5. `reopen` brings the conversation back if its card ends unsent.

Each of the first four leaves its result in the database and calls no other, so a crash between
two of them loses nothing. The other modules serve these steps:

- The data: `conversations`, `stored` messages, their `threads`, `known_recipients` and the
  `search_index`.
- Parsing: `sent_mail` recognises copies and bounces of what Sayso sent.
- Deciding: `cases` gathers what the desk needs, `merging` unites mails that need one answer,
  `waiting` puts cards off while nobody is at work, and `checks` tests a card's conditions.
- Tasks: `promises` opens the `tasks` that a draft calls for, and `confirmations` tells the customer
  when one is done.
- People: `stops` is what a reviewer can do, with `replies`, `closing` and `absences`.
- One tap: `composing` opens a reply to one of the `targets`, on its `footing` and with `snippets`.
  `sending` checks it, `typed_cards` makes its card, and `approving` serves drafts that are no mail.
- Learning: a reviewer's `corrections`, and the `lessons` that the classifier takes from them.
- An agent's own drafts: `proposals`, with `drafters` and `uploads`.
- Maintenance: `erasure` and `after_restore`.
- Wiring: `services`, and `server_services`, which adds the server's keys.
"""
