-- Take the queue's lock, unless another turn has it.
SELECT FROM hub_queue WHERE id = %(queue)s FOR NO KEY UPDATE SKIP LOCKED
