"""Review in a chat. `telegram` and `slack` are each an `adapter`, and share all the rest.

A `bot` has two halves, which meet only in the database:

- `handlers` and `commands` carry out what reviewers press and type.
- For each chat, a `worker` runs a `notifier`. That keeps the chat's `backlog`, and posts from it
  through `messages` and `summaries`.

Both rely on `people` (who is who), `standing` (what a mail needs now), `posts` (what was posted),
`buttons`, `views` and `render`.
"""
