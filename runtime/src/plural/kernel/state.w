// What every part of the resident kernel shares.

import std.group;

xp param BX, BY;  // the block of processors that this PE stands for
xp param CELLS;

xp const W = GROUP_WIDTH, H = GROUP_HEIGHT;
xp const LANES = BX * BY;
u32 const NX = W * BX;
u32 const NPROC = NX * H * BY;

// A plural variable is LANES cells in a row, one for each processor, and is named by the first.
// The front end allocates them.
u32 cells[CELLS];
sp reals[CELLS] address(&cells);
let k in [0, LANES);

// The variable that is true on every processor.
xp const EVERYONE = 0;

// Only row 0 has these.
u32 socket from_host, to_host;
