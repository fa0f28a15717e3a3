blueprint:
  name: "pondpower: ask about each flip"
  description: >-
    When the pump changes source, sends a phone a notification with Right, Wrong and Not sure.
    The answer is stored as a label for that flip, however much later it comes.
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
    up_to_percent:
      name: Ask only up to this confidence
      description: At 100, every flip is asked about. Lower it once the model is reliable.
      default: 100
      selector:
        number: { min: 50, max: 100, unit_of_measurement: "%" }

mode: queued
max: 50
max_exceeded: silent

trigger_variables:
  pond: !input pond

variables:
  phone: !input phone
  up_to_percent: !input up_to_percent

triggers:
  - id: flip
    trigger: mqtt
    topic: "pondpower/{{ pond }}/flip"
    qos: 1
  - id: answer
    trigger: event
    event_type: mobile_app_notification_action

actions:
  - choose:
      - conditions:
          - condition: trigger
            id: flip
          - alias: A switch of the pump, from the last 12 hours, so that an outage ends in no flood
            condition: template
            value_template: >-
              {% set flip = trigger.payload_json %}
              {{ flip.cause != 'model'
                 and (not flip.clock_set or now().timestamp() - flip.unix_time < 12 * 3600)
                 and 100 * [flip.probability, 1 - flip.probability] | max <= up_to_percent }}
        sequence:
          - variables:
              flip: "{{ trigger.payload_json }}"
              # A button carries all that its answer needs, so it still works after Home Assistant restarts.
              about: "pondpower/{{ pond }}/{{ flip.id }}"
          - action: "notify.{{ ('mobile_app_' ~ device_attr(phone, 'name')) | slugify }}"
            data:
              title: "{{ pond }}: pump on {{ flip.state }}"
              message: >-
                Did the pump switch to the {{ flip.state }}
                {{ 'by' if flip.cause == 'gap' else 'at' }}
                {{ (flip.unix_time if flip.clock_set else now().timestamp()) | timestamp_custom('%H:%M') }}?
                The battery was at {{ flip.voltage | round(1) }} V.
              data:
                # A flip that arrives twice replaces its own notification.
                tag: "{{ about }}"
                group: pondpower
                actions:
                  - { title: Right, action: "{{ about }}/right" }
                  - { title: Wrong, action: "{{ about }}/wrong" }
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
