"""Calls at half price: left by jobs (`pending`), sent (`sending`), and collected (`collecting`).

`batch_loop` decides when, and `prefixes` which requests go ahead to fill the cache. A batch's row
has one of these states, from which a new engine goes on:

filling      Its requests are reserved, and nothing was sent. They are released, and go in another.
unconfirmed  It is in doubt. This is stored just before the request that creates it, which takes no
             idempotency key. After a crash or a lost answer the batch may have been bought, so it
             is never sent again, and no other goes to that provider. It is looked for in the
             provider's list: one as large and no older, whose results have our token in their ids.
             Results come only at a batch's end, so this can take as long as the batch does.
open         The provider's id is stored. Each answer is stored in one transaction with its cost, so
             a second reading of the results books nothing twice.
missing      After `engine.settle_seconds` the list has none like it, or the provider no longer
             knows its id or leaves results out. It is booked at its worst case, and its jobs are
             held as `unknown_outcome`. The search goes on, and makes it `open` if it turns up.
             `resolve --did-not-happen` makes it `filling`, and `--happened` makes it `given_up`.
given_up     Its jobs have failed, and it stays booked. Its requests are dropped.
ended        It is kept for a while, so that it is not taken for another that is in doubt.

`tests/batches/test_batch_faults.py` goes through these with a real engine.
"""
