import std.collectives;
sp value, mean;

value <- pe_x + 10.0 * pe_y;
mean <- value;
allreduce(mean, 1, SUM, GRID);
mean <- mean / group_size(GRID);
value <- value - mean;
if (pe_x == 0 && pe_y == 0) print("the mean of {} values is {}", group_size(GRID), mean);
