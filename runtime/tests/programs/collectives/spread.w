import std.mailbox;

// A task splits in two until it is `DEPTH` levels deep. Each half goes to a PE that its number picks.
xp const DEPTH = 7;
u32 task = 1, count;

if (group_rank(GRID) == 0) post(task, 0, 0);
while (take_message(task)) {
    if (task >> DEPTH) count++;
    else forall half in [0..2] {
        u32 const child = 2 * task + half;
        post(child, child % GROUP_WIDTH, child / GROUP_WIDTH % GROUP_HEIGHT);
    }
}
