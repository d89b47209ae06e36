xp param SLOW;
u32 socket gate, release;
xp column[1] address(0x7c46);
xp noise;

xp const effort = column[0] == SLOW ? 100 : 5;
forall k in [0..effort] noise <- noise * 3 + k;

print("arrives");
flip gate[];
u32 word = release[];
print("leaves");
