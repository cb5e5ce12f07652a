-- Where a page of requests begins, and whether any of them is unread.
SELECT min(id), bool_or(state = 'unread') FROM ({page}) AS page
