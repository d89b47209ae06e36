xp param FIRST;
socket inp;
xp kept[4];

filter mine[range] = {.min = FIRST, .max = FIRST + 4};
forever dispatch(inp) {
    wavelet(xp index, xp value) with mine(index) { kept[index - FIRST] <- value; }
}
