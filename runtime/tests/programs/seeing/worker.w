xp param SLOW;
socket tx;
xp column[1] address(0x7c46);
sp share = 0;

xp steps = column[0] == SLOW ? 200 : 10;
while (steps > 0) {
  share <- share + 0.5;
  steps <- steps - 1;
}
tx[] <- share;
flip tx[];
