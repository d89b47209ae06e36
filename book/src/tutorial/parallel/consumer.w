sp socket inp;
sp total;

forall k in [0..200] {
    sp value = inp[];
    total <+- value / (k + 1);
}
print("consumer done");
