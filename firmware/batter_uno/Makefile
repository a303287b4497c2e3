# make [FORMAT=checked|legacy]          build; needs gcc-avr, avr-libc and arduino-core-avr
# make flash PORT=/dev/ttyACM0          build and upload; needs avrdude too
# BUILD may lie anywhere, so this folder can be read-only.

FORMAT ?= checked
PORT ?= /dev/ttyACM0
BUILD ?= build
ARDUINO ?= /usr/share/arduino/hardware/arduino/avr

LEGACY_checked := 0
LEGACY_legacy := 1
ifndef LEGACY_$(FORMAT)
$(error FORMAT is '$(FORMAT)', but must be checked or legacy)
endif

CORE := $(ARDUINO)/cores/arduino
CORE_C := wiring.c wiring_analog.c wiring_digital.c hooks.c
CORE_CPP := main.cpp HardwareSerial.cpp HardwareSerial0.cpp Print.cpp abi.cpp
CORE_OBJECTS := $(addprefix $(BUILD)/core/,$(CORE_C:=.o) $(CORE_CPP:=.o))
TARGET := $(BUILD)/batter_uno_$(FORMAT)

FLAGS := -mmcu=atmega328p -Os -flto -ffunction-sections -fdata-sections -DF_CPU=16000000L \
	-DARDUINO=10807 -DARDUINO_AVR_UNO -DARDUINO_ARCH_AVR -DDECIMAL_DIG=__DECIMAL_DIG__ \
	-I$(CORE) -I$(ARDUINO)/variants/standard
CXX_FLAGS := $(FLAGS) -std=gnu++11 -fno-exceptions -fno-threadsafe-statics

$(TARGET).hex: $(TARGET).elf
	avr-objcopy -O ihex -R .eeprom $< $@

$(TARGET).elf: batter_uno.ino $(wildcard *.cpp *.h) $(CORE_OBJECTS)
	avr-g++ $(CXX_FLAGS) -Wall -DLEGACY_FORMAT=$(LEGACY_$(FORMAT)) -Wl,--gc-sections -o $@ \
		$(CORE_OBJECTS) $(wildcard *.cpp) -include Arduino.h -x c++ batter_uno.ino

$(BUILD)/core/%.c.o: $(CORE)/%.c
	@mkdir -p $(@D)
	avr-gcc $(FLAGS) -std=gnu11 -c -o $@ $<

$(BUILD)/core/%.cpp.o: $(CORE)/%.cpp
	@mkdir -p $(@D)
	avr-g++ $(CXX_FLAGS) -c -o $@ $<

.PHONY: flash clean
flash: $(TARGET).hex
	avrdude -p atmega328p -c arduino -b 115200 -P $(PORT) -U flash:w:$<:i

clean:
	rm -rf $(BUILD)/core $(BUILD)/batter_uno_*
