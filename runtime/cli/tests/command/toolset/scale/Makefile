include $(FLUTEMK)
include $(TESTMK)

FACTOR ?= 2
WIDTH = $$(( $(HALF) * 2 ))

PAINTVARS = WIDTH FACTOR
PAINTFLAGS = lib=.. arch=$(ARCH)
SIMFLAGS = cycles=1000

bench.img: bench.obj bench.map
	seq $$(( $(WIDTH) * 3 )) > in.txt
	miset image=$< out=$@ map=bench.map symbol=row.v order="x n" decimal data=in.txt

test: bench-sim.core bench.map
	miget image=$< map=bench.map symbol=row.v order="x n" decimal data=out.txt
	cmp <(xargs -n 1 < out.txt) <(seq 2 2 $$(( $(WIDTH) * 6 )))

clean: cleanup
