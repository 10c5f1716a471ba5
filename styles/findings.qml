<!DOCTYPE qgis>
<qgis version="3.22.0" hasScaleBasedVisibilityFlag="1" minScale="50000" maxScale="0">
  <renderer-v2 type="categorizedSymbol" attr="kind">
    <categories>
      <category value="no_low_clearance_sign" label="Dangerous, with no sign on record" symbol="0" render="true" />
      <category value="unlisted" label="Not in the database" symbol="1" render="true" />
      <category value="listed_as_excluded" label="Found where listed as excluded" symbol="2" render="true" />
      <category value="" label="Other finding" symbol="3" render="true" />
    </categories>
    <symbols>
      <symbol name="0" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="circle" />
            <Option name="color" type="QString" value="255,255,255,0" />
            <Option name="size" type="QString" value="9" />
            <Option name="outline_color" type="QString" value="196,50,10,255" />
            <Option name="outline_width" type="QString" value="0.6" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="1" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="circle" />
            <Option name="color" type="QString" value="255,255,255,0" />
            <Option name="size" type="QString" value="7.5" />
            <Option name="outline_color" type="QString" value="123,50,148,255" />
            <Option name="outline_width" type="QString" value="0.6" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="2" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="diamond" />
            <Option name="color" type="QString" value="255,255,255,0" />
            <Option name="size" type="QString" value="9" />
            <Option name="outline_color" type="QString" value="123,50,148,255" />
            <Option name="outline_width" type="QString" value="0.6" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
      <symbol name="3" type="marker" alpha="1">
        <layer class="SimpleMarker" enabled="1">
          <Option type="Map">
            <Option name="name" type="QString" value="square" />
            <Option name="color" type="QString" value="255,255,255,0" />
            <Option name="size" type="QString" value="6" />
            <Option name="outline_color" type="QString" value="123,135,148,255" />
            <Option name="outline_width" type="QString" value="0.6" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
