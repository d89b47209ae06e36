import place;
socket e, w, s, n;
sp level = (sp)((x ^ y) & 3);
forall round in [0..ROUNDS] {
    sp west = 0.0, east = 0.0, north = 0.0, south = 0.0;
    if (x + 1 < SIDE) e[] <- level;
    if (x > 0) w[] <- level;
    if (y + 1 < SIDE) s[] <- level;
    if (y > 0) n[] <- level;
    if (x > 0) west <- e[];
    if (x + 1 < SIDE) east <- w[];
    if (y > 0) north <- s[];
    if (y + 1 < SIDE) south <- n[];
    level <- 0.5 * level + 0.125 * (west + east + north + south) + 0.25;
}
