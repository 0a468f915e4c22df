<annotations>
<image name="im1.jpg" width="100" height="100"><box label="person" xtl="10" ytl="10" xbr="50" ybr="50"/></image>
<image name="im2.jpg" width="100" height="100"><box label="person" xtl="50" ytl="30" xbr="90" ybr="70"/></image>
</annotations>
