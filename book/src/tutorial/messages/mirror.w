xp param W, H;
u32 socket post;
xp row[1] address(0x7c45), column[1] address(0x7c46);
u32 got;

xp const x = column[0], y = row[0];
xp const to_x = W - 1 - x, to_y = H - 1 - y;
u32 const turn = to_y < y ? 0x80 : to_y > y ? 0x40 : 0;

parallel {
    {
        post[] <- (u32)to_x << 20 | (u32)to_y << 8 | turn | 1;
        post[] <- (u32)(10 * y + x);
    }
    {
        u32 header = post[];
        got <- post[];
    }
}
