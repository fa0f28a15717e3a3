blueprint:
  name: "pondpower: problems and doubtful flips"
  description: >-
    Tells a phone of each problem, with its evidence, and quietly of its clearing.
    When hindsight doubts a flip, sends a quiet notification with Yes, No and Not sure.
    The answer is stored as a label for that flip, however much later it comes. A healthy site sends nothing.
  domain: automation
  homeassistant:
    min_version: 2025.10.0
  input:
    phone:
      name: Phone
      selector:
        device:
          filter:
            integration: mobile_app
    pond:
      name: Name
      description: "`name` in pondpower's config."
      default: pond
      selector:
        text:
    problems:
      name: Problems
      description: The ones to be told of. If the name is not pond, or you have renamed these, choose them again.
      default:
        - binary_sensor.pond_problem_battery_fading
        - binary_sensor.pond_problem_battery_low
        - binary_sensor.pond_problem_clock_not_set
        - binary_sensor.pond_problem_model
        - binary_sensor.pond_problem_no_battery_time
        - binary_sensor.pond_problem_pump_may_be_stopped
        - binary_sensor.pond_problem_rapid_switching
        - binary_sensor.pond_problem_sensor_frozen
        - binary_sensor.pond_problem_sensor_silent
        - binary_sensor.pond_problem_sensor_wiring
        - binary_sensor.pond_problem_storage
      selector:
        entity:
          multiple: true
          filter:
            integration: mqtt
            domain: binary_sensor
            device_class: problem

mode: queued
max: 50
max_exceeded: silent

trigger_variables:
  pond: !input pond

variables:
  phone: !input phone

triggers:
  - id: question
    trigger: mqtt
    topic: "pondpower/{{ pond }}/question"
    qos: 1
  - id: answer
    trigger: event
    event_type: mobile_app_notification_action
  # Not from unavailable, or every restart would tell of the same problems again.
  - id: raised
    trigger: state
    entity_id: !input problems
    from: "off"
    to: "on"
  - id: cleared
    trigger: state
    entity_id: !input problems
    from: "on"
    to: "off"

actions:
  - choose:
      - conditions:
          - condition: trigger
            id: raised
        sequence:
          - action: "notify.{{ ('mobile_app_' ~ device_attr(phone, 'name')) | slugify }}"
            data:
              title: "{{ trigger.to_state.name }}"
              message: "{{ trigger.to_state.attributes.get('evidence') or 'See pondpower for the evidence.' }}"
              data:
                # Each replaces the last, so a problem that comes and goes leaves only one on the phone.
                tag: "pondpower/{{ trigger.entity_id }}"
                group: pondpower
                channel: pondpower problems
      - conditions:
          - condition: trigger
            id: cleared
        sequence:
          - action: "notify.{{ ('mobile_app_' ~ device_attr(phone, 'name')) | slugify }}"
            data:
              title: "{{ trigger.to_state.name }} (cleared)"
              message: This problem has cleared, or was dismissed.
              data:
                tag: "pondpower/{{ trigger.entity_id }}"
                group: pondpower
                channel: pondpower all clear
                importance: low
                push: { interruption-level: passive }
      - conditions:
          - condition: trigger
            id: question
        sequence:
          - variables:
              question: "{{ trigger.payload_json }}"
              # A button carries all that its answer needs, so it still works after Home Assistant restarts.
              about: "pondpower/{{ pond }}/{{ question.id }}"
          - action: "notify.{{ ('mobile_app_' ~ device_attr(phone, 'name')) | slugify }}"
            data:
              title: "{{ pond }}: a flip is in doubt"
              message: "{{ question.text }} {{ question.why }}."
              data:
                tag: "{{ about }}"
                group: pondpower
                # It can come at night, and is never urgent. These keep Android and iOS silent.
                channel: pondpower questions
                importance: low
                push: { interruption-level: passive }
                actions:
                  - { title: "Yes", action: "{{ about }}/right" }
                  - { title: "No", action: "{{ about }}/{{ question['no'] }}" }
                  - { title: Not sure, action: "{{ about }}/unsure" }
      - conditions:
          - condition: trigger
            id: answer
          - "{{ (trigger.event.data.get('action') | string).startswith('pondpower/' ~ pond ~ '/') }}"
        sequence:
          - action: mqtt.publish
            data:
              topic: "pondpower/{{ pond }}/command"
              qos: 1
              payload: >-
                {% set id, verdict = trigger.event.data.action.split('/')[-2:] %}
                {{ {'action': 'answer', 'id': id | int, 'verdict': verdict} | to_json }}
