# Rules that build and simulate NAME.paint. `tungsten toolset` wrote this file.
#
#   PAINTVARS    the variables that are the layout's parameters; the shell expands their values
#   PAINTFLAGS   more arguments of paint, such as lib=DIR and arch=sdr
#   SIMFLAGS     more arguments of simfabric, such as cycles=N, threads=N and html=FILE
#
# These are pattern rules, so a Makefile's own rule for bench.img takes their place.

SHELL := bash

flute.folders = . $(subst :, ,$(VPATH))
flute.sources := $(wildcard $(foreach folder,$(flute.folders),$(folder)/*.w $(folder)/*.paint))
flute.set = set="$(if $(findstring =,$1),$1,$1=$($1))"

%.obj %.map: %.paint $(flute.sources)
	paint source=$< image=$*.obj map=$*.map $(foreach name,$(PAINTVARS),$(call flute.set,$(name))) $(PAINTFLAGS) $(addprefix lib=,$(flute.folders))

%.img: %.obj
	milink image=$< out=$@

%-sim.core %-sim.log: %.img
	simfabric elf=$< core=$*-sim.core log=$*-sim.log $(SIMFLAGS)

%.elf: %.img
	mielf image=$< elf=$@

%.elf-core: %.elf
	simfabric elf=$< core=$@ $(SIMFLAGS)

# Keep what is worth a look after a run, but not an image whose recipe failed halfway.
.PRECIOUS: %.obj %.map %-sim.core %-sim.log
.DELETE_ON_ERROR:
