; The snakeboard's hand controller, for a PICAXE 08M2 or 08M.
;
; NEVER COMPILED, and never run on a chip: no PICAXE compiler is packaged for our tests.
; Wiring and first steps are in docs/snakeboard/handheld.md.
;
; Sends "front back rotor" as decimal counts from 0 to 1023, then CR LF, at 4800 baud, 8N1.
; That is sertxd's rate at the default clock of 4 MHz, so do not add a setfreq.

#picaxe 08M2                ; for the older chip: #picaxe 08M

symbol FRONT_ADC = 1        ; leg 6
symbol BACK_ADC = 2         ; leg 5
symbol ROTOR_ADC = 4        ; leg 3

symbol front_count = w0
symbol back_count = w1
symbol rotor_count = w2

main:
    readadc10 FRONT_ADC, front_count
    readadc10 BACK_ADC, back_count
    readadc10 ROTOR_ADC, rotor_count
    sertxd (#front_count, " ", #back_count, " ", #rotor_count, 13, 10)
    goto main
