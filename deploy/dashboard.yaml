# For a new dashboard's raw configuration editor. With another `name`, replace ".pond_" throughout.
views:
  - title: Pond
    icon: mdi:pump
    cards:
      - type: glance
        columns: 4
        entities:
          - { entity: sensor.pond_power_source, name: Source }
          - { entity: sensor.pond_confidence, name: Confidence }
          - { entity: sensor.pond_voltage, name: Voltage }
          - { entity: sensor.pond_current, name: Current }
      - type: entity-filter
        show_empty: false
        conditions:
          - { condition: state, state: "on" }
        card: { type: entities, title: Problems }
        entities:
          - binary_sensor.pond_problem_sensor_silent
          - binary_sensor.pond_problem_sensor_frozen
          - binary_sensor.pond_problem_sensor_wiring
          - binary_sensor.pond_problem_pump_may_be_stopped
          - binary_sensor.pond_problem_battery_low
          - binary_sensor.pond_problem_battery_fading
          - binary_sensor.pond_problem_rapid_switching
          - binary_sensor.pond_problem_no_battery_time
          - binary_sensor.pond_problem_storage
          - binary_sensor.pond_problem_clock_not_set
          - binary_sensor.pond_problem_model
      - type: entities
        title: Pump
        entities:
          - sensor.pond_to_grid_at
          - binary_sensor.pond_lasts_the_night
          - button.pond_dismiss_stopped_pump
      - type: history-graph
        hours_to_show: 48
        entities:
          - sensor.pond_power_source
          - sensor.pond_voltage
          - sensor.pond_current
      - type: entities
        title: Teach it
        entities:
          - sensor.pond_awaiting_review
          - button.pond_on_battery_now
          - button.pond_on_grid_now
          - button.pond_retrain
          - sensor.pond_last_result
          - sensor.pond_model
