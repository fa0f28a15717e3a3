blueprint:
  name: "pondpower: ask about doubtful flips"
  description: >-
    When hindsight doubts a flip, sends a phone a quiet notification with Yes, No and Not sure. A healthy site sends none.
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

actions:
  - choose:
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
