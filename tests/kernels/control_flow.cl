// Branches and loops on which the lanes of a warp disagree.
int first_set_pair(ulong bits) {
    for (int i = 0; i < 16; ++i) {
        if ((bits >> 2 * i & 3) == 3) return i;
    }
    return -1;
}

KERNEL {
    INPUTS;
    int steps = 0;
    for (uint n = id + 1; n != 1; ++steps) n = n & 1 ? 3 * n + 1 : n / 2;
    EXACT(steps);
    EXACT(first_set_pair(c));

    uint mixed = 1;
    for (int i = 0; i < id % 9; ++i) {
        switch (c >> 3 * i & 7) {
        case 0: mixed += 5;  // Falls through.
        case 1: mixed *= 3; break;
        case 2: continue;
        case 5:
        case 6: mixed ^= id; break;
        default: mixed -= i;
        }
        mixed = mixed * 7 + 1;
    }
    EXACT(mixed);

    // Each new value needs the other's old one.
    uint left = id, right = c;
    for (int i = 0; i < c % 6; ++i) {
        const uint kept = left;
        left = right;
        right = kept;
    }
    EXACT(left);
    EXACT(right);

    int row, column = 0;
    for (row = 0; row < 12; ++row) {
        for (column = 0; column < 12; ++column) {
            if (column > row + id % 3) break;
            if (row * column > id) goto found;
        }
    }
    row = -row;
found:
    EXACT(100 * row + column);

    // A loop with two entries is irreducible.
    uint state = id;
    int rounds = c % 7;
    if (c & 8) goto second;
first:
    state = state * 5 + 1;
    if (state % 11 == 0) goto done;
second:
    state ^= state >> 3;
    if (--rounds > 0) goto first;
done:
    EXACT(state);

    int turns = (id % 13 + 3) / 4 + 1;
    switch (id % 4) {
    case 0:
        do {
            state += 1;
        case 3: state *= 3;
        case 2: state += 7;
        case 1: state ^= 9;
        } while (--turns > 0);
    }
    EXACT(state);

    int effects = 0;
    EXACT((x > 0 && ++effects) || (y > 0 && (effects += 2)));
    EXACT(effects);
    if (z > 0) return;
    EXACT(id);
}
